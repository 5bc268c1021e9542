"""The checkpoints that Trainer writes into a run's folder."""

import re
from pathlib import Path
from typing import Any

from transformers.trainer import TRAINER_STATE_NAME

from ..errors import ElmoError
from ..files.reading import StrPath
from ..model.tokenization_elmo import ElmoTokenizer
from ..readers.label_values import one_spelling
from ..storage.loading import read_config

# The settings that decide which weights a head has, and what their rows stand for.
_SHAPING = (
    *("elmo_at", "mix_layers", "tagger", "use_crf", "classifier", "head_size", "head_layers", "max_span_width"),
    *("word_vector_size", "task_char_filters", "cell_size", "projection_size", "freeze_bilm", "freeze_word_vectors"),
)


def all_checkpoints(folder: StrPath) -> list[Path]:
    """Oldest first, finished or not."""
    found = [path for path in Path(folder).glob("checkpoint-*") if re.fullmatch(r"checkpoint-[0-9]+", path.name)]
    return sorted(found, key=lambda path: int(path.name.removeprefix("checkpoint-")))


def is_finished(checkpoint: StrPath) -> bool:
    """Trainer writes its state last. It would take the weights of a folder without it, and count its steps from 0."""
    return Path(checkpoint, TRAINER_STATE_NAME).is_file()


def last_checkpoint(folder: StrPath) -> Path | None:
    return next(filter(is_finished, reversed(all_checkpoints(folder))), None)


def checkpoint_named(flag: str | None, folder: StrPath) -> str | None:
    """What --resume_from_checkpoint means: a checkpoint's path, True for the folder's last, or False."""
    if not flag or flag.lower() == "false":
        return None
    if flag.lower() == "true":
        if (last := last_checkpoint(folder)) is None:
            raise ElmoError(f"{folder} has no finished checkpoint to resume from.")
        flag = str(last)
    if not is_finished(flag):
        raise ElmoError(f"{flag} is no finished checkpoint: it has no {TRAINER_STATE_NAME}. Name another one.")
    read_config(flag)  # which refuses a newer format
    return flag


def check_continues(checkpoint: StrPath, model: Any, tokenizer: ElmoTokenizer) -> None:
    """Trainer loads a checkpoint's weights into the model that this run has built, so that must be the same."""
    saved, config = read_config(checkpoint), model.config
    if changed := [name for name in _SHAPING if getattr(saved, name) != getattr(config, name)]:
        was, now = getattr(saved, changed[0]), getattr(config, changed[0])
        raise ElmoError(f"{checkpoint} was trained with {changed[0]} {was}, so it cannot be resumed with {now}.")
    has_same_words = ElmoTokenizer.from_pretrained(checkpoint).get_vocab() == tokenizer.get_vocab()
    has_same_labels = list(map(one_spelling, saved.label_names)) == list(map(one_spelling, config.label_names))
    if not (has_same_words and has_same_labels and saved.num_word_vectors == config.num_word_vectors):
        raise ElmoError(
            f"{checkpoint} was trained on other words or labels. Resume it with the same files or, to train it "
            "further on new ones, give it as the model to start from."
        )
