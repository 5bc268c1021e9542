"""A checkpoint is a model folder with the optimisers and the run's progress beside the weights."""

import json
import pickle
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from ..errors import ElmoError
from ..files.reading import read_json
from ..files.run_folder import checkpoints_in, remove_checkpoints
from ..loading.folders import naming_write_errors, save, write_folder
from .corpus import Position
from .learner import Learner
from .recipe import Recipe

FORMAT_VERSION = 2
STATE_FILE = "training_state.json"


@dataclass
class Progress:
    corpus_digest: str
    started_from: str | None = None
    has_new_softmax: bool = False  # under a biLM that was trained already
    teacher_digests: list[str] = field(default_factory=list)
    first_format_version: int = FORMAT_VERSION  # with which the run began
    step: int = 0
    tokens: int = 0
    seconds: float = 0.0
    position: Position = field(default_factory=Position)


def write(folder: Path, learner: Learner, progress: Progress) -> None:
    state = {"format_version": FORMAT_VERSION, "recipe": asdict(learner.recipe), "progress": asdict(progress)}
    with write_folder(folder / f"checkpoint-{progress.step}") as tmp_path:
        save(learner.model, learner.tokenizer, tmp_path)
        with naming_write_errors(), (tmp_path / "optimizer.pt").open("wb") as file:
            torch.save(learner.state_dict(), file)
        (tmp_path / STATE_FILE).write_text(json.dumps(state, indent=2))
    remove_checkpoints(checkpoints_in(folder)[: -learner.recipe.keep_checkpoints])


def read_state(checkpoint: Path) -> tuple[dict[str, Any], Progress]:
    """The settings of the run's recipe, and how far it had come."""
    path = checkpoint / STATE_FILE
    state = read_json(path)
    try:
        if state["format_version"] > FORMAT_VERSION:
            raise ElmoError(
                f"{checkpoint} has format_version {state['format_version']}, and this modeling-elmo reads up to "
                f"{FORMAT_VERSION}. Upgrade modeling-elmo to resume it."
            )
        progress = Progress(**{"first_format_version": state["format_version"], **state["progress"]})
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
