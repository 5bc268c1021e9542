"""In the place of `allennlp.modules`."""

from .elmo import Elmo
from .scalar_mix import ScalarMix

__all__ = ["Elmo", "ScalarMix"]
