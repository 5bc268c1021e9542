"""A head start for a new model, from the word vectors of one that has read far more text."""

import logging
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoModel, AutoTokenizer

from ..errors import ElmoError
from ..formats.sniff.vectors import sniff_vectors
from ..formats.word_vectors import read_word_vectors
from ..loading.folders import quiet_transformers
from ..model.elmo_ids import UNK_ID
from ..model.modeling_elmo_bilm import ElmoForLanguageModeling
from ..model.tokenization_elmo import ElmoTokenizer
from ..progress import progress_bar

logger = logging.getLogger(__name__)

_MAX_WORDS_FOR_AXES = 15_000  # the vectors of rarer words are noisier
_SOFTMAX_DEVIATION = 0.15  # about that of a trained softmax: smaller rows would soon be overwritten

# The token encoder learns the vectors by Adam, for about a minute on one core.
_STEPS = 2000
_BATCH_WORDS = 512
_LEARNING_RATE = 3e-3
_EVEN_RANKS = 300  # words are drawn by Zipf's law, but this many of the most frequent about equally often


def start_from_vectors(model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer, source: str, seed: int) -> None:
    """The softmax gets the vectors as its rows, and the token encoder learns to give them.

    Args:
        source: A file in GloVe's or word2vec's format, or a Hugging Face model, whose input embeddings are taken.
    """
    words = list(tokenizer.convert_ids_to_tokens(list(range(model.config.vocab_size))))
    found = (_of_file if Path(source).is_file() else _of_model)(source, words[UNK_ID + 1 :])
    ids = torch.tensor([number for number, word in enumerate(words) if word in found])
    if len(ids) < 2:
        raise ElmoError(f"{source} has vectors for {len(ids)} of the text's words. Is it of the same language?")
    logger.info(f"Starting from the vectors that {source} has for {len(ids):,} of the {len(words):,} words")
    known = [words[number] for number in ids.tolist()]
    vectors = _reduced(torch.stack([found[word] for word in known]), model.config.projection_size)

    with torch.no_grad():
        model.softmax.weight[ids, : vectors.shape[1]] = _SOFTMAX_DEVIATION * vectors
    char_ids = torch.from_numpy(tokenizer.character_encoder(known))
    _imitate(model.elmo.token_encoder, char_ids, ids, vectors, torch.Generator().manual_seed(seed))


def _of_file(path: str, words: list[str]) -> dict[str, Tensor]:
    """A word without a vector gets that of its lower case."""
    wanted = {*words, *map(str.lower, words)}
    given = read_word_vectors(path, sniff_vectors(path), lambda _, word: word in wanted)
    forms = {word: word if word in given else word.lower() for word in words}
    return {word: torch.tensor(given[form]) for word, form in forms.items() if form in given}


def _of_model(name: str, words: list[str]) -> dict[str, Tensor]:
    """The mean of each word's sub-words."""
    try:
        with quiet_transformers():
            tokenizer = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
            table = AutoModel.from_pretrained(name, dtype=torch.float32).get_input_embeddings().weight.detach()
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise ElmoError(f"{name} is no file of word vectors, model folder or model on the Hub: {cause}") from error
    if isinstance(tokenizer, ElmoTokenizer):
        raise ElmoError(
            f"{name} is an ELMo model, which has no table of word vectors. To train it further, use --from."
        )
    pieces = tokenizer([[word] for word in words], is_split_into_words=True, add_special_tokens=False)["input_ids"]
    return {
        word: table[ids].mean(0)
        for word, ids in zip(words, pieces, strict=True)
        if ids and tokenizer.unk_token_id not in ids
    }


def _reduced(vectors: Tensor, size: int) -> Tensor:
    """Along their first principal axes, with a variance of 1 in all. The axes are evened out halfway."""
    centred = vectors - vectors.mean(0)
    _, lengths, axes = torch.linalg.svd(centred[:_MAX_WORDS_FOR_AXES], full_matrices=False)
    reduced = centred @ axes[:size].T * (lengths[:size] + 1e-6).rsqrt()
    return reduced / reduced.std().clamp(min=1e-6)


def _imitate(
    encoder: torch.nn.Module, char_ids: Tensor, word_ids: Tensor, vectors: Tensor, generator: torch.Generator
) -> None:
    optimizer = torch.optim.Adam(encoder.parameters(), _LEARNING_RATE)
    probabilities = 1 / (word_ids + _EVEN_RANKS)
    for _ in progress_bar("Learning the vectors", " steps", iterable=range(_STEPS)):
        rows = torch.multinomial(probabilities, min(_BATCH_WORDS, len(probabilities)), generator=generator)
        F.mse_loss(encoder(char_ids[rows], word_ids[rows])[:, : vectors.shape[1]], vectors[rows]).backward()
        optimizer.step()
        optimizer.zero_grad()
