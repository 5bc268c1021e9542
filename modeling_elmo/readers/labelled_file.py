"""What every reader of labelled data gives."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

Example = TypeVar("Example")


@dataclass
class LabelledFile(Generic[Example]):
    """
    Attributes:
        name: The file's, for messages.
        layout: How it was read, in a few words.
        suffix: The extension for a file of the same format.
        write: Writes such a file, with a prediction for each example.
        groups: Each example's document or article, where the file has any.
        has_labels: False for a test file that has only the inputs.
    """

    name: str
    examples: list[Example]
    layout: str
    suffix: str
    write: Callable[[Path, Sequence[Any]], None]
    groups: Sequence[Hashable] | None = None
    has_labels: bool = True
