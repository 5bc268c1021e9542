"""AllenNLP's ELMo classes, so that a program moves over by changing its import.

Every name is here, and also in the module that AllenNLP has it in: `allennlp.modules.elmo` has become
`modeling_elmo.allennlp.modules.elmo`. Unless a program asks for it, no state is carried between calls.
docs/converting.md lists the other differences.
"""

from .commands.elmo import DEFAULT_BATCH_SIZE, ElmoEmbedder
from .data.token_indexers.elmo_indexer import ELMoCharacterMapper, batch_to_ids
from .modules.bilm import _ElmoBiLm, _ElmoCharacterEncoder
from .modules.elmo import DEFAULT_OPTIONS_FILE, DEFAULT_WEIGHT_FILE, Elmo
from .modules.scalar_mix import ScalarMix
from .modules.token_embedders import ElmoTokenEmbedder
from .nn.util import add_sentence_boundary_token_ids, remove_sentence_boundaries

__all__ = [
    "DEFAULT_BATCH_SIZE",
    "DEFAULT_OPTIONS_FILE",
    "DEFAULT_WEIGHT_FILE",
    "ELMoCharacterMapper",
    "Elmo",
    "ElmoEmbedder",
    "ElmoTokenEmbedder",
    "ScalarMix",
    "_ElmoBiLm",
    "_ElmoCharacterEncoder",
    "add_sentence_boundary_token_ids",
    "batch_to_ids",
    "remove_sentence_boundaries",
]
