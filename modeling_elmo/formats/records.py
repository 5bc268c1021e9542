"""What the readers give: the texts of a file, and each task's labelled examples."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

Example = TypeVar("Example")
UNLABELLED = ""  # the tag of a word that has none. It is neither learnt nor scored.
Clusters = list[list[tuple[int, int]]]  # of mentions, each its first and last word


class Origin(NamedTuple):
    """
    Attributes:
        file: Its name, where several files are read.
        column: Its name, where several columns are.
        table, row: The `Table` and the `Row` that hold the text, if it is a cell.
        is_document: Whether the text is a whole file.
    """

    file: str | None = None
    column: str | None = None
    table: Any = None
    row: Any = None
    is_document: bool = False


class TextRecord(NamedTuple):
    """A text of a file, as `read_texts` gives it.

    Attributes:
        text: A string; or a list of words, where the file has split them.
        number: Its line, for a file with a text on each, or else its place among the records. Both count from 0.
        id: What the file calls it, or None.
        start: For a sentence of a document, its first character there; or None.
        pair: A second text, for a model that reads two.
        origin: Where it stands in its file, if the number doesn't tell.
    """

    text: str | list[str]
    number: int
    id: Any = None
    start: int | None = None
    pair: str | list[str] | None = None
    origin: Origin = Origin()

    @property
    def names(self) -> dict[str, Any]:
        """Those of its file, its id and its column that it has."""
        names = {"file": self.origin.file, "id": self.id, "column": self.origin.column}
        return {key: name for key, name in names.items() if name is not None}


class Field(NamedTuple):
    """A text to redact, with the column name or the key that it stands under, if there is one."""

    text: str
    heading: str = ""


class Embedding(NamedTuple):
    """One sentence's result.

    Attributes:
        vectors: As `Embedder.embed` gives them.
        words: What the sentence was split into.
        offsets: Each word's (start, end) in the string; None if the sentence came as a list of words.
    """

    vectors: np.ndarray
    words: list[str]
    offsets: list[tuple[int, int]] | None


class TaggedSentence(NamedTuple):
    """An example for a tagger: a tag for each word."""

    words: list[str]
    tags: list[str]


class Labelled(NamedTuple):
    """An example for a classifier.

    Attributes:
        texts: One or two, each a string or a tuple of its words.
        label: As the file spells it, but that 1.0 is "1". A tuple, where a text can have several.
    """

    texts: tuple[str | tuple[str, ...], ...]
    label: Any


class Tree(Labelled):
    """A sentence whose phrases have labels too."""

    phrases: list[Labelled]


class Question(NamedTuple):
    """An example for a reader.

    Attributes:
        article: Counted from 0.
        answers: Each one's start and end in the context.
    """

    article: int
    question: str
    context: str
    answers: list[tuple[int, int]]

    @property
    def answer_texts(self) -> list[str]:
        return [self.context[start:end] for start, end in self.answers]


class Frame(NamedTuple):
    predicate: int  # its word
    tags: list[str]  # IOB2, with V for the predicate


class RoleSentence(NamedTuple):
    """An example for a role labeller: a sentence, and for each predicate its word's number and its IOB2 tags."""

    words: list[str]
    frames: list[Frame]


class CoreferenceDocument(NamedTuple):
    """An example for coreference. A mention is its first and last word, counted through the document."""

    sentences: list[list[str]]
    clusters: Clusters


@dataclass
class LabelledFile(Generic[Example]):
    """A file's examples, with the writer of its predictions.

    Attributes:
        name: The file's, for messages.
        layout: How it was read, in a few words.
        suffix: The extension for a file of the same format.
        write: Writes such a file, with a prediction for each example.
        groups: Each example's document or article, where the file has any.
        has_labels: False for a test file that has only the inputs.
        parts: The files that it was joined from, if it was.
    """

    name: str
    examples: list[Example]
    layout: str
    suffix: str
    write: Callable[[Path, Sequence[Any]], None]
    groups: Sequence[Hashable] | None = None
    has_labels: bool = True
    parts: Sequence["LabelledFile[Example]"] = ()


def joined_files(files: Sequence[LabelledFile[Example]]) -> LabelledFile[Example]:
    """Their examples, one file after another. A numbered document is its file's own, but a text is a group in all."""
    if len(files) == 1:
        return files[0]
    groups: list[Hashable] = []
    for number, file in enumerate(files):
        for example, group in zip(file.examples, file.groups or range(len(file.examples)), strict=True):
            groups.append(example.texts[0] if isinstance(example, Labelled) else (number, group))
    return replace(
        files[0],
        name=" and ".join(file.name for file in files),
        examples=[example for file in files for example in file.examples],
        layout="; ".join(dict.fromkeys(file.layout for file in files)),
        groups=groups,
        parts=files,
    )
