"""Workers of a pool, which ends them by SIGTERM, add to a tensor that they share through IPC."""

import torch
import torch.multiprocessing as multiprocessing


def count_up(values):
    for _ in range(500):
        values += 1
    torch.cuda.synchronize()


if __name__ == "__main__":
    shared = torch.zeros(2, 8, device="cuda")
    torch.cuda.synchronize()
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.map(count_up, list(shared))
    assert shared.min().item() == 500
