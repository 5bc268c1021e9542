"""Synthetic English sentences, sampled from the bundled language model."""

import torch

from ..loading.folders import load
from ..loading.locations import bundled_model
from ..model.elmo_encoder import ElmoState
from ..model.elmo_ids import BOS_ID, EOS_ID, UNK_ID
from ..model.modeling_elmo_bilm import ElmoForLanguageModeling

_MAX_WORDS = 40
_SOFTMAX_ROWS = 128  # each has a logit for every word of the vocabulary


@torch.no_grad()
def sample_sentences(count: int, seed: int) -> list[list[str]]:
    """By ancestral sampling from its forward direction. Most unknown words are names, so each becomes a random one."""
    model, tokenizer = load(ElmoForLanguageModeling, bundled_model("mini"))
    vocabulary = tokenizer.convert_ids_to_tokens(list(range(model.config.vocab_size)))
    spellings = torch.from_numpy(tokenizer.character_encoder(vocabulary))
    spellings[BOS_ID] = torch.from_numpy(tokenizer.character_encoder.boundaries[0])
    names = torch.tensor([number for number, word in enumerate(vocabulary) if word.istitle() and word.isalpha()])

    draw = torch.Generator().manual_seed(seed)
    sentences = [list[str]() for _ in range(count)]
    rows = torch.arange(count)
    word_ids = torch.full((count,), BOS_ID)
    state = None
    while len(rows) and len(sentences[rows[0]]) < _MAX_WORDS:
        output = model.elmo(char_ids=spellings[word_ids, None], state=state, return_state=True)
        contexts = output.last_hidden_state[:, 0, : model.config.projection_size]
        quantiles = torch.rand(len(rows), 1, generator=draw)
        batches = zip(contexts.split(_SOFTMAX_ROWS), quantiles.split(_SOFTMAX_ROWS), strict=True)
        word_ids = torch.cat([_word_at(model.softmax(some), at) for some, at in batches])
        word_ids = torch.where(
            word_ids == UNK_ID, names[torch.randint(len(names), rows.shape, generator=draw)], word_ids
        )

        goes_on = word_ids != EOS_ID
        rows = rows[goes_on]
        word_ids = word_ids[goes_on]
        state = ElmoState(*(part[:, :, goes_on] for part in output.state))
        for row, word_id in zip(rows.tolist(), word_ids.tolist(), strict=True):
            sentences[row].append(vocabulary[word_id])
    return list(filter(None, sentences))


def _word_at(logits: torch.Tensor, quantiles: torch.Tensor) -> torch.Tensor:
    logits[:, BOS_ID] = -torch.inf
    cumulative = logits.softmax(1).cumsum(1)
    return torch.searchsorted(cumulative, quantiles * cumulative[:, -1:])[:, 0]
