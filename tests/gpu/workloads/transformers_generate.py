"""Greedy decoding with a GPT-2 of the usual size. Random weights spare a download."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(0)
model = GPT2LMHeadModel(GPT2Config()).cuda().eval()
prompt = torch.randint(0, 50000, (1, 16), device="cuda")
tokens = model.generate(prompt, max_new_tokens=40, do_sample=False, pad_token_id=0)
print("result", tokens.shape)
