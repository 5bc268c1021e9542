"""From a file's records to a classifier's examples."""

import logging
from collections.abc import Sequence

from ..errors import ElmoError
from ..formats.inputs import InputFile
from ..formats.reading import read
from ..formats.records import TextRecord
from ..formats.skipped import screened
from .examples import Labelled, LabelledFile, Tree
from .labels import Label, indicator_labels, label_sets, single_labels
from .unreached import reached_count

logger = logging.getLogger(__name__)


def labelled_texts(
    file: InputFile, multi_label: bool | None, labels_optional: bool, skips_unreached: bool
) -> LabelledFile[Labelled]:
    """With None for `multi_label`, a text has a set of labels if any text of the file has several."""
    records = list(read(file.source, file.layout))
    labels = _labels_of(records, file, multi_label)
    has_labels = bool(file.layout.label_columns) and (any(labels) or not labels_optional)
    checked = (_checked(record, label, file, has_labels) for record, label in zip(records, labels, strict=True))
    records = list(screened(checked, file.name, file.layout))
    if has_labels and len(file.layout.label_columns) == 1 and records and isinstance(records[0].label, tuple):
        records = records[: reached_count([bool(record.label) for record in records], file, "label", skips_unreached)]
    examples = list(map(_as_example, records))
    _check_texts(examples, file.name)
    groups = None
    if file.layout.names:
        groups = [texts[0] for texts, _ in examples]  # a premise with all its hypotheses, and a text with its repeats
    return LabelledFile(file, records, examples, groups, has_labels)


def _labels_of(records: Sequence[TextRecord], file: InputFile, multi_label: bool | None) -> list[Label | None]:
    layout = file.layout
    values = [record.label for record in records]
    if not layout.label_columns:
        return [None] * len(records)
    if len(layout.label_columns) > 1:
        sets = [indicator_labels(value) if value else None for value in values]
        return _as_the_model_needs(sets, multi_label is not False, file.name)
    if multi_label or any(isinstance(value, list) for value in values):
        sets = label_sets(values)
        if multi_label is None:  # Tools export a list even where each text gets one label.
            distinct = {label for labels in sets for label in labels or ()}
            multi_label = len(distinct) < 2 or any(len(labels or ()) > 1 for labels in sets)
        return _as_the_model_needs(sets, multi_label, file.name)
    is_entailment = layout.pair_column is not None and (
        layout.text_columns[0].casefold() == "premise" or "2" in map(str, values)
    )
    return single_labels(values, file.name, is_entailment)


def _as_the_model_needs(sets: list[Label | None], multi_label: bool, file_name: str) -> list[Label | None]:
    if multi_label:
        return sets
    if any(len(labels or ()) > 1 for labels in sets):
        raise ElmoError(f"{file_name} has lists of labels, but this model gives a text one label.")
    return [labels[0] if labels else None for labels in sets]


def _checked(record: TextRecord, label: Label | None, file: InputFile, has_labels: bool) -> TextRecord:
    """With its label, or with the reason to skip it. An empty cell of a grid is an empty text, not a missing one."""
    omission = record.omission
    if omission == "has no text" and file.layout.is_grid:
        omission = None
    if not has_labels and omission != "has no text":
        omission = None
    if has_labels and label is None and not omission:
        omission = "has no label"
    return record._replace(label=label, omission=omission)


def _as_example(record: TextRecord) -> Labelled:
    texts = [record.text] if record.pair is None else [record.text, record.pair]
    frozen = tuple(text if isinstance(text, str) else tuple(text) or "" for text in texts)
    if not record.spans:
        return Labelled(frozen, record.label)
    tree = Tree(frozen, record.label)
    tree.phrases = [Labelled((frozen[0][span.start : span.end],), span.label) for span in record.spans]
    return tree


def with_phrases(examples: list[Labelled]) -> list[Labelled]:
    """The distinct phrases of trees, in their place."""
    if not any(isinstance(example, Tree) for example in examples):
        return examples
    return list(
        dict.fromkeys(phrase for example in examples for phrase in getattr(example, "phrases", ()) or [example])
    )


def _check_texts(examples: list[Labelled], name: str) -> None:
    if not examples:
        raise ElmoError(f"{name} has no labelled rows.")
    empty_count = sum(not all("".join(text).strip() for text in texts) for texts, _ in examples)
    if empty_count == len(examples):
        raise ElmoError(f"Every row of {name} has an empty text. Is it the right column?")
    if empty_count:
        logger.warning(f"{name}: {empty_count:,} of {len(examples):,} rows have an empty text")
