"""Tags that mark spans come in several schemes. Models here are trained on IOB2, which the pipelines read."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

# M, for middle, is BMES's I. It needs a type: B, M, E and S alone are kept as they are, as classes.
_SPAN_TAG = re.compile(r"O|[BIESLU]|[BIESLUM]-.+")
_OTHER_SPELLINGS = (
    re.compile(r"(?P<prefix>[BIESLUMbies])[-_](?P<type>.+)"),
    re.compile(r"(?P<type>.+)[-_](?P<prefix>[BIES])"),
)
TYPED_TAG = re.compile(r"[BIES]-[^\W\d_]{2,}")
OUTSIDE_NAMES = {"O", "OTHER", "-", "_"}


def is_span_tag(tag: str) -> bool:
    return bool(_SPAN_TAG.fullmatch(tag))


def is_span_scheme(tags: Iterable[str]) -> bool:
    """Whether a set of tags is like B-PER and O, as opposed to parts of speech.

    Letters without a type count only if one of them can open a span: L, U and O may just as well stand for letter case.
    """
    distinct = set(tags)
    can_open = any(tag[:1] in "BI" or "-" in tag for tag in distinct)
    return all(map(is_span_tag, distinct)) and (can_open or distinct <= {"O"})


def outside_tag(tags: Collection[str]) -> str:
    """Older corpora have another name for O."""
    others = [tag for tag in tags if not (is_span_tag(tag) and "-" in tag)]
    is_renamed = len(others) == 1 and others[0].upper() in OUTSIDE_NAMES and any(map(TYPED_TAG.match, tags))
    if is_renamed and others[0] != "o":
        return others[0]
    return "O"


def marks_entities(tags: Collection[str]) -> bool:
    """Whether these tags mark spans: by a scheme, or as O beside bare types such as PERSON."""
    return is_span_scheme(tags) or ("O" in tags and all(len(tag) > 1 for tag in tags if tag != "O"))


def types_of(tags: Iterable[str]) -> set[str]:
    """Of the span tags among these."""
    return {tag[2:] for tag in tags if tag != "O" and is_span_tag(tag)}


def is_iob2(tags: Collection[str]) -> bool:
    return "O" in tags and len(tags) > 1 and all(tag == "O" or tag.startswith(("B-", "I-")) for tag in tags)


def to_iob2(tags: Sequence[str]) -> list[str]:
    """One sentence's IOB1, IOB2, BIOES, BILOU or BMES tags, with B opening every span and I continuing it.

    Examples:
        >>> to_iob2(["I-PER", "I-PER", "O", "S-LOC"])
        ['B-PER', 'I-PER', 'O', 'B-LOC']
    """
    converted = []
    open_type = None
    for tag in tags:
        prefix = tag[0]
        kind = tag[1:]
        if tag == "O":
            converted.append(tag)
        elif prefix in "IELM" and kind == open_type:
            converted.append(f"I{kind}")
        else:
            converted.append(f"B{kind}")
        open_type = kind if prefix in "BIM" else None
    return converted


def spans_of(tags: Sequence[str]) -> list[tuple[str, int, int]]:
    """Each span's type, first word and last word. Of bare types, a run of one is a span."""
    spans: list[tuple[str, int, int]] = []
    for i, tag in enumerate(to_iob2([_with_prefix(tag) for tag in tags])):
        if tag[0] == "B":
            spans.append((tag[2:], i, i))
        elif tag[0] == "I":
            spans[-1] = (*spans[-1][:2], i)
    return spans


def span_structure(names: Sequence[str]) -> tuple[list[str | None], list[list[bool]]]:
    """As `spans_of` reads these tags: each one's type, or None for O; and whether tag j continues the span of tag i."""
    tags = list(map(_with_prefix, names))
    continues = [[old[0] in "BIM" and new[0] in "IELM" and old[1:] == new[1:] for new in tags] for old in tags]
    return [None if tag == "O" else tag[2:] for tag in tags], continues


@lru_cache(maxsize=4096)
def _with_prefix(tag: str) -> str:
    """B_PER, b-PER and PER-B as B-PER, and a bare PER as I-PER."""
    if is_span_tag(tag) or not tag:  # an unlabelled word is in no span
        return tag or "O"
    match = next(filter(None, (spelling.fullmatch(tag) for spelling in _OTHER_SPELLINGS)), None)
    if match:
        return f"{match['prefix'].upper()}-{match['type']}"
    return f"I-{tag}"


def prefixes_of(sentences: Sequence[Sequence[str]]) -> str:
    """The scheme of a file's tags, as its prefixes for a span's first, inner and last word, and for a span of one."""
    used = {tag[0] for tags in sentences for tag in tags}
    for prefixes, telltales in (("BMES", "M"), ("BIES", "ES"), ("BILU", "LU")):
        if used.intersection(telltales):
            return prefixes
    openings = [tags[first][0] for tags in sentences for _, first, _ in spans_of(tags)]
    return "IIII" if openings.count("I") > len(openings) / 2 else "BIIB"


def from_iob2(tags: Sequence[str], prefixes: str) -> list[str]:
    """The tags in the scheme that `prefixes_of` gave."""
    written = list(tags)
    for _, first, last in spans_of(tags):
        kind = tags[first][1:]
        own = prefixes[3] if first == last else prefixes[0] + prefixes[1] * (last - first - 1) + prefixes[2]
        if own[0] == "I" and first and tags[first - 1][1:] == kind and tags[first - 1] != "O":
            own = "B" + own[1:]  # IOB1 has a B only between two spans of one type
        written[first : last + 1] = [prefix + kind for prefix in own]
    return written
