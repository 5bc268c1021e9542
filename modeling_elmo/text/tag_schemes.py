"""Tags that mark spans come in several schemes. Models here are trained on IOB2, which the pipelines read."""

from collections.abc import Iterable, Sequence

from ..model.crf import SPAN_TAG


def is_span_scheme(tags: Iterable[str]) -> bool:
    """Whether tags are like B-PER and O, as opposed to parts of speech."""
    return all(tag == "O" or SPAN_TAG.fullmatch(tag) for tag in tags)


def to_iob2(tags: Sequence[str]) -> list[str]:
    """One sentence's IOB1, IOB2, BIOES or BILOU tags, with B opening every span and I continuing it."""
    converted, open_type = [], None
    for tag in tags:
        mark, kind = tag[0], tag[1:]
        continues = mark in "IEL" and kind == open_type
        converted.append("O" if tag == "O" else ("I" if continues else "B") + kind)
        open_type = kind if mark in "BI" else None
    return converted


def spans_of(tags: Sequence[str]) -> list[tuple[str, int, int]]:
    """Each span's type, first word and last word."""
    spans: list[tuple[str, int, int]] = []
    for i, tag in enumerate(to_iob2(tags)):
        if tag[0] == "B":
            spans.append((tag[2:], i, i))
        elif tag[0] == "I":
            spans[-1] = (*spans[-1][:2], i)
    return spans
