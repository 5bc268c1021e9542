"""What a run tells of itself: a metrics file, a plot and a model card."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml
from accelerate import Accelerator
from matplotlib.figure import Figure

from ..files.writing import write_text, write_whole
from ..model.modeling_language import ElmoForLanguageModeling
from ..scoring import Perplexity
from .checkpoints import Progress
from .corpus import Corpus
from .recipe import Recipe
from .sources import DATASET_PREFIX, Text


class Metrics:
    """metrics.jsonl, loss.png and Accelerate's trackers. Only the main process writes."""

    def __init__(self, folder: Path, accelerator: Accelerator, step: int) -> None:
        self.path, self.accelerator = folder / "metrics.jsonl", accelerator
        self.records: list[dict[str, Any]] = []
        if accelerator.is_main_process:
            if self.path.exists():  # a killed run may have left half a line, and steps that will be done again
                whole_lines = self.path.read_text().split("\n")[:-1]
                self.records = [record for record in map(json.loads, whole_lines) if 0 < record["step"] <= step]
            write_text(self.path, "".join(json.dumps(record) + "\n" for record in self.records))

    def log(self, step: int, **values: float) -> None:
        if self.accelerator.is_main_process:
            self.records.append({"step": step, **values})
            with self.path.open("a") as file:
                file.write(json.dumps(self.records[-1]) + "\n")
            self.accelerator.log(values, step=step)

    def plot(self) -> None:
        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        curves = {
            "loss": "training (sampled softmax)",
            "forward": "validation, forward",
            "backward": "validation, backward",
        }
        for key, label in curves.items():
            records = [record for record in self.records if key in record]
            losses = [record[key] if key == "loss" else math.log(record[key]) for record in records]
            if records:
                axes.plot([record["step"] for record in records], losses, "-" if key == "loss" else "o-", label=label)
        axes.set(xlabel="step", ylabel="loss (nats a word)")
        axes.grid(alpha=0.3)
        if axes.lines:
            axes.legend()
        with write_whole(self.path.with_name("loss.png")) as draft:
            figure.savefig(draft, dpi=120)


def model_card(
    model: ElmoForLanguageModeling,
    recipe: Recipe,
    train: Text,
    valid: Text | None,
    corpus: Corpus,
    progress: Progress,
    score: Perplexity | None,
) -> str:
    config = model.config
    origin = {"started from": _short(progress.started_from)} if progress.started_from else {}
    data = {"training": [_short(source) for source in train.sources], **origin}
    settings = {name: value for name, value in asdict(recipe).items() if not (origin and name in ("size", "model"))}
    scores = "No validation text was given."
    if score and valid:
        data["validation"] = [_short(source) for source in valid.sources]
        scores = (
            f"Perplexity by the full softmax, over {score.tokens:,} predictions in each direction. "
            f"{score.unknown_rate:.1%} of the words are unknown.\n\n| Forward | Backward | Mean |\n|---|---|---|\n"
            f"| {score.forward:.1f} | {score.backward:.1f} | {score.mean:.1f} |"
        )
    return f"""---
library_name: transformers
pipeline_tag: feature-extraction
tags: [elmo]
---

# An ELMo model

A bidirectional language model (Peters et al., 2018), trained with `elmo pretrain` from modeling-elmo. It has
{config.num_hidden_layers} layers of {config.cell_size} cells projected to {config.projection_size}, a softmax over \
{config.vocab_size:,} words, and {model.num_parameters():,} parameters.

```python
from transformers import AutoModel, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(path, trust_remote_code=True)
model = AutoModel.from_pretrained(path, trust_remote_code=True)
layers = model(**tokenizer("A sentence.", return_tensors="pt"), output_hidden_states=True).hidden_states
```

## Scores

{scores}

## Data

{corpus.words:,} words in {corpus.sentences:,} sentences. Training took {progress.step:,} steps, or \
{progress.tokens / (corpus.words + corpus.sentences):.2f} epochs, in {progress.seconds / 60:.0f} minutes.

{_as_code(data)}

## Recipe

{_as_code(settings)}
"""


def _short(source: str) -> str:
    """A card gets published, so it names no folders."""
    return (
        source
        if source.startswith(DATASET_PREFIX) and not Path(source.removeprefix(DATASET_PREFIX)).exists()
        else Path(source).name
    )


def _as_code(values: dict[str, Any]) -> str:
    """An indented block, which nothing in a file's name can end."""
    text = yaml.safe_dump(values, allow_unicode=True, sort_keys=False)
    return "\n".join("    " + line for line in text.splitlines())
