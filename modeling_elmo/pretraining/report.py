"""What a run tells of itself: a metrics file, a plot and a model card."""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from accelerate import Accelerator

from ..files.plots import open_figure
from ..files.writing import write_text
from ..formats.corpora import TextSources
from ..formats.source import DATASET_PREFIX
from ..inference.scorer import Perplexity
from ..loading.cards import as_code, model_card
from ..loading.locations import without_folders
from ..model.modeling_elmo_bilm import ElmoForLanguageModeling
from .checkpoints import Progress
from .corpus import Corpus
from .recipe import Recipe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LOGGED = {"step", "loss", "teacher_loss", "learning_rate", "words_per_second", "forward", "backward", "tokens"}


def _records_in(path: Path) -> Iterator[dict[str, Any] | None]:
    """Each line of a metrics.jsonl, or None for one that is not ours. Half a last line, from a kill, is left out."""
    for line in path.read_bytes().splitlines(keepends=True) if path.exists() else ():
        try:
            record = json.loads(line)
        except ValueError:
            if line.endswith(b"\n") or not line.startswith(b'{"step"'):
                yield None
            continue
        is_ours = isinstance(record, dict) and isinstance(record.get("step"), int) and record.keys() <= _LOGGED
        yield record if is_ours and record.keys() & {"words_per_second", "forward"} else None


def has_other_metrics(folder: Path) -> bool:
    """Whether another tool has written a metrics.jsonl here."""
    return None in _records_in(folder / "metrics.jsonl")


class Metrics:
    """metrics.jsonl, loss.png and Accelerate's trackers. Only the main process writes."""

    def __init__(self, folder: Path, accelerator: Accelerator, step: int) -> None:
        self.path = folder / "metrics.jsonl"
        self.accelerator = accelerator
        self.records: list[dict[str, Any]] = []
        if accelerator.is_main_process:
            if step:  # a killed run may have logged steps that will be done again
                self.records = [record for record in _records_in(self.path) if record and 0 < record["step"] <= step]
            write_text(self.path, "".join(json.dumps(record) + "\n" for record in self.records))

    def log(self, step: int, **values: float) -> None:
        if self.accelerator.is_main_process:
            self.records.append({"step": step, **values})
            with self.path.open("a") as file:
                file.write(json.dumps(self.records[-1]) + "\n")
            self.accelerator.log(values, step=step)

    def plot(self) -> None:
        with open_figure(self.path.with_name("loss.png")) as figure:
            assert figure is not None
            self._draw(figure.subplots())

    def _draw(self, axes: "Axes") -> None:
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


def origin_of(start_from: str | None) -> str:
    if start_from:
        return f"elmo pretrain --from {_short(start_from)}"
    return "elmo pretrain"


def training_card(
    model: ElmoForLanguageModeling,
    recipe: Recipe,
    train: TextSources,
    valid: TextSources | None,
    corpus: Corpus,
    progress: Progress,
    score: Perplexity | None,
) -> str:
    origin = {"started from": _short(progress.started_from)} if progress.started_from else {}
    data = {"training": [_short(source) for source in train.sources], **origin}
    settings = {name: value for name, value in asdict(recipe).items() if not (origin and name in ("size", "model"))}
    scores = "No validation text was given."
    if score and valid:
        data["validation"] = [_short(source) for source in valid.sources]
        scores = score_table(score)
    sections = f"""
## Scores

{scores}

## Data

{corpus.words:,} words in {corpus.sentences:,} sentences. Training took {progress.step:,} steps, or \
{progress.tokens / corpus.epoch_predictions:.2f} epochs, in {progress.seconds / 60:.0f} minutes.

The softmax needs a vocabulary, so tokenizer.json lists the corpus's words, from the commonest down. Long numbers
and addresses are left out, but names are not. Publish this model only if those words may be known.

{as_code(data)}

## Recipe

{as_code(without_folders(settings))}
"""
    return model_card(model, sections=sections)


def score_table(score: Perplexity) -> str:
    return (
        f"Perplexity by the full softmax, over {score.tokens:,} predictions in each direction. "
        f"{score.unknown_rate:.1%} of the words are unknown.\n\n| Forward | Backward | Mean |\n|---|---|---|\n"
        f"| {score.forward:.1f} | {score.backward:.1f} | {score.mean:.1f} |"
    )


def _short(source: str) -> str:
    """A card gets published, so it names no folders."""
    if source.startswith(DATASET_PREFIX) and not Path(source.removeprefix(DATASET_PREFIX)).exists():
        return source
    return Path(source).name
