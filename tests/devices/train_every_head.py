"""Two updates of every head, in however many processes were launched. The weights go to the given folder."""

import sys
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))

from sample_heads import HEADS, sample_batch, sample_model

from modeling_elmo import tasks
from modeling_elmo.processes import leave_process_group
from modeling_elmo.tasks.arguments import TrainingArguments


def train_every_head(folder, rows_in_a_process):
    weights, reads = {}, []
    for name, is_frozen in [*((name, False) for name in HEADS), ("tagger", True)]:
        model, batch = sample_model(name, freeze_bilm=is_frozen), sample_batch(name)
        rows = [dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True)]
        settings = {"optim": "sgd", "learning_rate": 0.1, "max_steps": 2, "train_sampling_strategy": "sequential"}
        settings |= {"per_device_train_batch_size": rows_in_a_process, "ddp_find_unused_parameters": False}
        trainer = tasks.ElmoTrainer(
            model, TrainingArguments(folder, save_strategy="no", **settings), train_dataset=rows
        )
        if is_frozen:
            model.elmo.encoder.register_forward_hook(lambda *_: reads.append(1))
        trainer.train()
        weights[name, is_frozen] = model.state_dict()
    assert len(reads) == 1, "the second step of a frozen biLM comes from the cache"
    return weights if trainer.is_world_process_zero() else None


if __name__ == "__main__":
    if found := train_every_head(sys.argv[1], int(sys.argv[2])):
        torch.save(found, Path(sys.argv[1], f"weights-{sys.argv[2]}.pt"))
    leave_process_group()
