"""Four ranks in step through Gloo, of which rank 2 spends 5 ms more on the host."""

import os
import sys
import time

import torch
import torch.distributed as distributed

rank = int(os.environ.get("RANK") or os.environ["OMPI_COMM_WORLD_RANK"])
distributed.init_process_group("gloo", f"file://{sys.argv[1]}", rank=rank, world_size=4)
weights = torch.ones(1024, device="cuda")
for _ in range(150):
    gradient = weights * 0.5
    time.sleep(0.005 if rank == 2 else 0)
    gradient = gradient + 1  # late
    distributed.all_reduce(gradient)
    weights -= gradient * 0.01
    weights.sum().item()
distributed.destroy_process_group()
