"""Three reads, of which only the first waits. The fix merges them into one."""

# verdict: gpu-bound
import torch
import turns

matrix = torch.randn(4096, 4096, device="cuda")


def metrics():
    turns.busy(500)
    return (matrix @ matrix)[0, :3]  # cause: host-stall


def slow():
    values = metrics()
    loss = values[0].item()  # tempting: scalar-access
    accuracy = values[1].item()
    return loss, accuracy, values[2].item()


turns.run(slow, lambda: metrics().tolist(), torch.cuda.synchronize, steps=8)
