"""One of four ranks that share a GPU and reduce through Gloo. Rank 2 is the straggler."""

import os
import sys
import time

import torch
import torch.distributed as distributed

rank = int(os.environ.get("RANK") or os.environ["OMPI_COMM_WORLD_RANK"])
distributed.init_process_group("gloo", f"file://{sys.argv[1]}", rank=rank, world_size=4)
values = torch.ones(1024, device="cuda")
for _ in range(40):
    if rank == 2:
        time.sleep(0.01)
    for _ in range(20):
        values.mul_(0.9)
    distributed.all_reduce(values)
distributed.destroy_process_group()
