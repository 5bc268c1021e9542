"""What every teacher has: outputs for raw text, and a digest by which they are cached."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..errors import ElmoError
from ..loading.folders import quiet_transformers
from ..text.sentences import Sentence

Texts = tuple[Sentence, ...]  # one, or a pair. A teacher that has an output for each word gets a list of words.

_NOT_OF_THE_MODEL = ("_name_or_path", "transformers_version", "auto_map")


class Teacher(ABC):
    """
    Attributes:
        digest: A hash of all that decides its outputs.
    """

    digest: str

    @abstractmethod
    def outputs(self, inputs: Sequence[Texts]) -> np.ndarray:
        """A row for each word of the inputs, or for each input."""


def digest_of_model(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, precision: str) -> str:
    """For a model that is still in float32, on the CPU."""
    settings = {name: value for name, value in model.config.to_dict().items() if name not in _NOT_OF_THE_MODEL}
    digest = hashlib.sha256(ascii([sorted(settings.items()), _rules_of(tokenizer), precision]).encode())
    for weight in model.state_dict().values():
        digest.update(weight.contiguous().numpy())
    return digest.hexdigest()


def digest_of(inputs: Sequence[object]) -> str:
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


def _rules_of(tokenizer: PreTrainedTokenizerBase) -> list[object]:
    """Its vocabulary, its normaliser, and all else that decides its ids."""
    options = {name: value for name, value in tokenizer.init_kwargs.items() if isinstance(value, int)}
    options = {name: value for name, value in options.items() if name not in ("is_local", "local_files_only")}
    rules = tokenizer.backend_tokenizer.to_str() if tokenizer.is_fast else sorted(tokenizer.get_vocab().items())
    return [rules, sorted(options.items()), tokenizer.truncation_side]


@contextmanager
def loading_teacher(name: str) -> Iterator[None]:
    try:
        with quiet_transformers():
            yield
    except ElmoError:
        raise
    except Exception as error:  # `tokenizers` and `safetensors` raise the base class or their own
        raise ElmoError(f"Cannot load the teacher {name}: {str(error).splitlines()[0]}") from error
