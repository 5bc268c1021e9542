"""Each task's labelled examples. A run's digest of its data is made from their fields, so those must not change."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

from ..formats.conll2012 import Clusters, Frame
from ..formats.inputs import InputFile
from ..formats.records import TextRecord

Example = TypeVar("Example")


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

    phrases: Sequence[Labelled] = ()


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
    """A file's examples.

    Attributes:
        records: What the examples were made from, for writing their predictions.
        groups: Each example's document or article, where the file has any.
        has_labels: False for a test file that has only the inputs.
        word_offsets: For texts with spans, each example's words' places in its record.
        parts: The files that it was joined from, if it was.
    """

    input: InputFile
    records: Sequence[TextRecord]
    examples: list[Example]
    groups: Sequence[Hashable] | None = None
    has_labels: bool = True
    word_offsets: Sequence[list[tuple[int, int]]] = ()
    parts: Sequence["LabelledFile[Example]"] = ()

    @property
    def inputs(self) -> list[InputFile]:
        return [part.input for part in self.parts or [self]]

    @property
    def name(self) -> str:
        return " and ".join(file.name for file in self.inputs)

    @property
    def read_as(self) -> str:
        """Its layout, in a few words."""
        return "; ".join(dict.fromkeys(str(file.layout) for file in self.inputs))


def joined_files(files: Sequence[LabelledFile[Example]]) -> LabelledFile[Example]:
    """Their examples, one file after another. A numbered document is its file's own, but a text is a group in all."""
    if len(files) == 1:
        return files[0]
    groups: list[Hashable] = []
    for number, file in enumerate(files):
        for example, group in zip(file.examples, file.groups or range(len(file.examples)), strict=True):
            groups.append(example.texts[0] if isinstance(example, Labelled) else (number, group))
    examples = [example for file in files for example in file.examples]
    return replace(files[0], examples=examples, groups=groups, parts=files)
