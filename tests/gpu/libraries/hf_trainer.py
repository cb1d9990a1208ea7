import tempfile

import tick
import torch
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    Trainer,
    TrainerCallback,
    TrainingArguments,
)


class DS(torch.utils.data.Dataset):
    def __init__(self, n):
        self.n = n

    def __len__(self):
        return self.n

    def __getitem__(self, i):
        g = torch.Generator().manual_seed(i)
        L = int(torch.randint(20, 128, (1,), generator=g))
        return {"input_ids": torch.randint(1, 30000, (L,), generator=g), "labels": i % 2}


def collate(b):
    x = torch.nn.utils.rnn.pad_sequence([e["input_ids"] for e in b], batch_first=True)
    if tick.FIX == "pad":
        x = torch.nn.functional.pad(x, (0, 128 - x.shape[1]))
    return {
        "input_ids": x,
        "attention_mask": (x != 0).long(),
        "labels": torch.tensor([e["labels"] for e in b]),
    }


class CB(TrainerCallback):
    def on_step_end(self, *a, **k):
        tick.tick()


torch.manual_seed(0)
model = BertForSequenceClassification(BertConfig(num_hidden_layers=6))
args = TrainingArguments(
    tempfile.mkdtemp(),
    per_device_train_batch_size=16,
    per_device_eval_batch_size=16,
    max_steps=150,
    fp16=True,
    max_grad_norm=1.0,
    logging_steps=10,
    eval_strategy="steps",
    eval_steps=50,
    save_strategy="no",
    dataloader_num_workers=2,
    report_to=[],
    disable_tqdm=True,
    logging_nan_inf_filter=tick.FIX != "filter",
)
trainer = Trainer(
    model=model,
    args=args,
    train_dataset=DS(8000),
    eval_dataset=DS(320),
    data_collator=collate,
    callbacks=[CB()],
)
out = trainer.train()
tick.done(loss=out.training_loss)
