"""`push_to_hub`. Trainer's own upload has neither the card nor all the code, and has its arguments with their paths."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub

from ..errors import ElmoError
from ..files.run_folder import public_files
from ..tasks.arguments import TrainingArguments


def create_repository(training: TrainingArguments) -> str:
    """Gives its name. This comes before training, so that a bad token costs no time."""
    name = training.hub_model_id or Path(str(training.output_dir)).resolve().name
    with _refusals(name):
        options: Any = {"token": training.hub_token, "private": training.hub_private_repo}
        return huggingface_hub.create_repo(name, exist_ok=True, **options).repo_id


def upload(repository: str, training: TrainingArguments) -> None:
    """The model, its card, its scores and its plots. Nothing else of the folder leaves the machine."""
    with _refusals(repository):
        huggingface_hub.upload_folder(
            repo_id=repository,
            folder_path=str(training.output_dir),
            allow_patterns=public_files(Path(str(training.output_dir))),
            token=training.hub_token,
            revision=training.hub_revision,
        )


@contextmanager
def _refusals(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client's errors have no common base
        raise ElmoError(f"Cannot push to {name}: {' '.join(str(error).split())}") from error
