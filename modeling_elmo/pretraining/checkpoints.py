"""A run's folder. A checkpoint is a model folder with the optimisers and the run's progress beside the weights."""

import json
import pickle
import re
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from ..errors import ElmoError
from ..files.reading import read_json
from ..files.writing import DRAFT_PREFIX, write_whole
from ..storage.loading import save, saving_weights
from .corpus import Position
from .learner import Learner
from .recipe import Recipe

FORMAT_VERSION = 1


@dataclass
class Progress:
    corpus_digest: str
    started_from: str | None = None
    has_new_softmax: bool = False  # under a biLM that was trained already
    step: int = 0
    tokens: int = 0
    seconds: float = 0.0
    position: Position = field(default_factory=Position)


def find(folder: Path) -> list[Path]:
    """The complete checkpoints, oldest first."""
    found = [path for path in folder.glob("checkpoint-*") if re.fullmatch(r"checkpoint-\d+", path.name)]
    return sorted(found, key=lambda path: int(path.name.removeprefix("checkpoint-")))


def write(folder: Path, learner: Learner, progress: Progress) -> None:
    state = {"format_version": FORMAT_VERSION, "recipe": asdict(learner.recipe), "progress": asdict(progress)}
    with write_whole(folder / f"checkpoint-{progress.step}", folder=True) as draft:
        save(learner.model, learner.tokenizer, draft)
        with saving_weights(), (draft / "optimizer.pt").open("wb") as file:
            torch.save(learner.state_dict(), file)
        (draft / "training_state.json").write_text(json.dumps(state, indent=2))
    remove(find(folder)[: -learner.recipe.keep_checkpoints])


def remove(checkpoints: list[Path]) -> None:
    for checkpoint in checkpoints:  # renamed first, so that no half-deleted one keeps its name
        shutil.rmtree(checkpoint.rename(checkpoint.with_name(DRAFT_PREFIX + checkpoint.name)))


def remove_drafts(folder: Path) -> None:
    """Clear away what a killed run was writing."""
    for draft in list(folder.rglob(f"{DRAFT_PREFIX}*")):
        shutil.rmtree(draft, ignore_errors=True)


def read_state(checkpoint: Path) -> tuple[dict[str, Any], Progress]:
    """The settings of the run's recipe, and how far it had come."""
    path = checkpoint / "training_state.json"
    state = read_json(path)
    try:
        if state["format_version"] > FORMAT_VERSION:
            raise ElmoError(
                f"{checkpoint} has format_version {state['format_version']}, and this modeling-elmo reads up to "
                f"{FORMAT_VERSION}. Upgrade modeling-elmo to resume it."
            )
        progress = Progress(**state["progress"])
        progress.position = Position(*progress.position)
        return asdict(Recipe.of(state["recipe"])), progress
    except (KeyError, TypeError) as error:
        raise ElmoError(f"{path} is damaged ({error}). Delete {checkpoint} to resume from the one before.") from error


def restore(checkpoint: Path, learner: Learner) -> None:
    path = checkpoint / "optimizer.pt"
    try:
        learner.load_state_dict(torch.load(path, map_location="cpu", weights_only=True))
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise ElmoError(f"{path} is missing or damaged. Delete {checkpoint} to resume from the one before.") from error
