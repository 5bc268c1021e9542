"""A fixed start state for a model that was trained without ever resetting its state."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
import torch

from ..errors import ElmoError
from ..model.modeling_elmo_bilm import ElmoModel
from ..model.tokenization_elmo import ElmoTokenizer
from ..pretraining.windows import windows
from ..text.numbered import NumberedText
from ..text.sentences import Sentence, check_sentences, words_of

_ROUNDS = 4
_ROWS = 64


@torch.no_grad()
def set_warm_start(model: ElmoModel, tokenizer: ElmoTokenizer, sentences: Iterable[Sentence]) -> None:
    """Store the mean state in which a sentence ends, when it starts from the mean of the sentences before it."""
    check_sentences(sentences)
    texts = list(islice(filter(None, (words_of(sentence, tokenizer) for sentence in sentences)), _ROUNDS * _ROWS))
    if not texts:
        raise ElmoError("The warm-up text has no words.")
    for first in range(_ROUNDS):
        batch = sorted(texts[first::_ROUNDS] or texts, key=len, reverse=True)
        text = NumberedText.of(batch)
        (window,) = windows(text, text.tokens, np.arange(len(batch)), tokenizer, len(batch[0]) + 1)
        _, state = model.encoder(model.token_encoder(window.char_ids, window.word_ids), window.inputs, window.lengths)
        model.encoder.start_hidden.copy_(state.hidden.mean(2))
        model.encoder.start_cell.copy_(state.cell.mean(2))
