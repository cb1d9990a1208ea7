import sys

import tick
import torch
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(0)
model = GPT2LMHeadModel(
    GPT2Config(n_layer=3, n_embd=256, n_head=4, vocab_size=4096, use_cache=False)
).to("cuda")
opt = torch.optim.AdamW(model.parameters(), 1e-4)
net = model if sys.argv[1] == "eager" else torch.compile(model, mode=sys.argv[1])
data = torch.randint(0, 4096, (64, 8, 128))


def step(i):
    x = data[i % 64].to("cuda")
    with torch.autocast("cuda", torch.bfloat16):
        loss = net(input_ids=x, labels=x).loss
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    opt.step()
    opt.zero_grad()
    return loss.item()


for i in range(400):
    last = step(i)
    tick.tick()
tick.done(loss=last)
