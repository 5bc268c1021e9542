"""Whether a column's cells look like tags."""

from collections import Counter
from collections.abc import Sequence

from ...text.tag_schemes import OUTSIDE_NAMES, TYPED_TAG, is_span_tag, outside_tag
from .thresholds import MIN_OUTSIDE_SHARE, MIN_REGULAR_SHARE, NEARLY_ALL

# The Penn Treebank's and Universal Dependencies', less those for punctuation.
_PARTS_OF_SPEECH = {
    *"CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH".split(),  # noqa: SIM905
    *"VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB -LRB- -RRB- HYPH".split(),  # noqa: SIM905
    *"ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ VERB X".split(),  # noqa: SIM905
}


def looks_like_tags(column: Sequence[str]) -> bool:
    """Entity tags or parts of speech. Words such as I-95, and the B of Plan B, are not."""
    outside = outside_tag(set(column))
    others = [cell for cell in column if cell != outside]
    outside_count = len(column) - len(others)
    types = [cell.partition("-")[2] for cell in others if "-" in cell]
    if types and all(map(is_span_tag, others)):
        return bool(outside_count) or len(set(types)) < len(types) or any(map(TYPED_TAG.match, others))
    if outside_count >= max(1, MIN_OUTSIDE_SHARE * len(column)):
        return outside_count > 1 or all(map(str.isupper, others))
    lettered = [cell for cell in column if any(map(str.isalnum, cell))]
    return bool(lettered) and sum(cell in _PARTS_OF_SPEECH for cell in lettered) >= NEARLY_ALL * len(lettered)


def has_entity_tags(column: Sequence[str]) -> bool:
    counts = Counter(cell for cell in column if cell not in OUTSIDE_NAMES)
    span_tag_count = sum(count for tag, count in counts.items() if is_span_tag(tag))
    return any("-" in tag for tag in counts) and span_tag_count >= MIN_REGULAR_SHARE * counts.total()
