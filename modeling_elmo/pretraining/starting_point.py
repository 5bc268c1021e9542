"""The model that a new run starts from: a fresh one, or a trained one with or without its softmax."""

import re

import torch
from torch import Tensor

from ..errors import ElmoError
from ..model.elmo_ids import BOS, BOS_ID, EOS, EOS_ID, PAD, UNK, UNK_ID
from ..model.modeling_elmo_bilm import ElmoForLanguageModeling, ElmoModel
from ..model.tokenization_elmo import ElmoTokenizer
from .corpus import Corpus
from .recipe import Recipe

Trained = ElmoForLanguageModeling | ElmoModel

_MIN_DIGITS_OF_A_LONG_NUMBER = 5
_ROUND_NUMBER = re.compile(r"[1-9]\d{0,2}(?:,?000)+")
# The splitter cuts an e-mail address at its @, and a link at its slashes, so their dotted parts count too.
_ADDRESS = re.compile(r"\w@|@\w|://|\w\w\.[^\W\d_]{2}|\w\.[a-z]{3}|\d\.\d+\.\d+\.\d")


def may_identify_someone(word: str) -> bool:
    """A long number or an address. The vocabulary is published with the model, and the biLM reads characters anyway."""
    is_long_number = sum(map(str.isdecimal, word)) >= _MIN_DIGITS_OF_A_LONG_NUMBER
    return (is_long_number and not _ROUND_NUMBER.fullmatch(word)) or bool(_ADDRESS.search(word))


def build(
    trained: Trained | None, tokenizer: ElmoTokenizer, words: list[str] | None, corpus: Corpus, recipe: Recipe
) -> tuple[ElmoForLanguageModeling, ElmoTokenizer]:
    """A model with a softmax, and a tokenizer like the given one that knows exactly the softmax's words."""
    if trained is not None and trained.config.vocab_size:
        if words is not None:
            raise ElmoError("The model of --from has a vocabulary already. Leave out --vocab.")
        words = list(tokenizer.convert_ids_to_tokens(list(range(trained.config.vocab_size))))
    elif words is None:
        frequent = [word for word, count in corpus.counts.items() if count >= recipe.min_count and word != PAD]
        frequent = [word for word in frequent if not may_identify_someone(word)]
        frequent.sort(key=lambda word: (-corpus.counts[word], word))
        words = list(dict.fromkeys([BOS, EOS, UNK, *frequent]))[: recipe.vocab_size]
    words = list(dict.fromkeys([BOS, EOS, UNK, *words]))
    spelling = {name: tokenizer.init_kwargs[name] for name in ("alphabet", "look_up_cut_words")}
    tokenizer = ElmoTokenizer(words, tokenizer.splitter, tokenizer.max_characters_per_token, **spelling)
    if isinstance(trained, ElmoForLanguageModeling):
        return trained, tokenizer

    torch.manual_seed(recipe.seed)  # all processes start alike
    if trained is None:
        model = ElmoForLanguageModeling(recipe.config(len(words)))
    else:
        trained.config.vocab_size = len(words)
        model = ElmoForLanguageModeling(trained.config)
        model.elmo = trained
    # The model starts as the unigram model, and spends no steps on finding it.
    counts = word_counts(corpus, tokenizer, len(words)) + 1
    with torch.no_grad():
        model.softmax.weight.mul_(0.1)
        model.softmax.bias.copy_((counts / counts.sum()).log())
    return model, tokenizer


def word_counts(corpus: Corpus, tokenizer: ElmoTokenizer, vocab_size: int) -> Tensor:
    """How often each word id is a target, as a mean of the two directions."""
    ids = torch.tensor(tokenizer.convert_words_to_ids(corpus.counts))
    counts = ids.bincount(torch.tensor(list(corpus.counts.values()), dtype=torch.float64), minlength=vocab_size)
    counts[UNK_ID] += corpus.epoch_words - counts.sum()
    counts[[BOS_ID, EOS_ID]] = corpus.epoch_sentences / 2
    return counts
