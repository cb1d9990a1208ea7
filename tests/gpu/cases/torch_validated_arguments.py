"""Makes a distribution that checks its arguments. The fix turns the checks off."""

# verdict: host-bound
import torch
import turns

mean, spread, seen = torch.rand(3, 4096, device="cuda") + 1


def step(validate):
    return torch.distributions.Normal(mean, spread, validate).log_prob(seen)  # cause: scalar-access


turns.run(lambda: step(True), lambda: step(False), torch.cuda.synchronize, steps=200, rounds=3)
