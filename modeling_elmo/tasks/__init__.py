"""The readers and metrics that the scripts in examples/ share."""

from .columns import TaggedSentence, read_tagged
from .metrics import load_metric
from .tag_schemes import is_span_scheme, to_iob2

__all__ = ["TaggedSentence", "is_span_scheme", "load_metric", "read_tagged", "to_iob2"]
