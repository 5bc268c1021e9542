"""Give a task model its own word vectors, without storing a word of the training text."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor

from ..errors import ElmoError
from ..files.reading import StrPath
from ..formats.sniff.vectors import sniff_vectors
from ..formats.word_vectors import read_word_vectors
from ..model.elmo_bundled import BUNDLED_FOLDER
from ..model.elmo_word_vectors import WordVectors, word_keys
from ..model.modeling_elmo_block import ElmoEmbeddingBlock
from ..model.tokenization_elmo import ElmoTokenizer

ENGLISH = "en"  # in place of a file: the bundled table

_MIN_ENGLISH_SHARE = 0.9
_WORDS_AT_ONCE = 4096
_MIN_DEVIATION = 1e-4  # so that a dimension that never varies stays near zero
_MIN_HASHED_VECTORS = 64


def add_word_vectors(
    model: ElmoEmbeddingBlock,
    tokenizer: ElmoTokenizer,
    sentences: Iterable[Sequence[str]],
    *,
    file: StrPath | None = None,
    min_count: int = 2,
    max_file_words: int = 100_000,
    standardize: bool = False,
    encoding: str | None = None,
) -> None:
    """Make the model's word vectors. Words are hashed into rows, so neither it nor its tokenizer lists them.

    Args:
        sentences: The training text, as lists of words. There are as many hashed rows as it has words that occur
            `min_count` times and are not in the file.
        file: "en" for the bundled English table, or a file in GloVe's or word2vec's format. A file's first
            `max_file_words` are kept, whatever the text: to keep others would tell which words the text has. A word
            that it lacks gets the vector of its lower case.
        standardize: Give each dimension of the file's vectors a mean of 0 and a variance of 1. Short vectors
            with a common direction, like word2vec's, leave a new head's attention almost blind.
        encoding: Of the file, if it is not UTF-8.

    Raises:
        ElmoError: If the model has no `word_vector_size`, or the file is damaged or has vectors of another size.
    """
    counts = _count_words(sentences)
    config = model.config
    if not (size := config.word_vector_size):
        raise ElmoError("This model has no place for word vectors. Load it with a word_vector_size.")
    if file is not None and (found := size_of_vectors(file, encoding)) != size:
        raise ElmoError(f"{file} has vectors of {found} numbers, so word_vector_size must be {found}, not {size}.")
    if file == ENGLISH:
        if not _can_read_english_table(tokenizer):
            raise ElmoError(f"The vectors {ENGLISH!r} need a biLM that reads bytes. Give a file of word vectors.")
        pretrained = english_table()
    elif file:
        given = read_word_vectors(file, sniff_vectors(file, encoding), lambda rank, _: rank < max_file_words)
        pretrained = _table_of(given, tokenizer, standardize) if given else {}
    else:
        pretrained = {}

    keys = pretrained.get("word_keys", torch.empty(0))
    frequent = [word for word, count in counts.items() if count >= min_count]
    config.task_vocab_size = 0
    config.num_word_keys = len(keys)
    config.num_word_vectors = len(pretrained["table"]) if "table" in pretrained else 1
    config.num_word_codes = len(pretrained.get("codebooks", ()))
    config.num_hashed_vectors = max(int((~_have_keys(frequent, keys, tokenizer)).sum()), _MIN_HASHED_VECTORS)
    vectors = WordVectors(config)
    vectors.reset_parameters()
    vectors.load_state_dict(pretrained, strict=False)
    vectors.train(model.training).requires_grad_(not config.freeze_word_vectors)
    model.word_vectors = vectors.to(model.device, model.dtype)


def english_table() -> dict[str, Tensor]:
    """The bundled tagger's own word table, in product-quantised form."""
    with safe_open(BUNDLED_FOLDER / "ner" / "model.safetensors", "pt") as file:
        return {name: file.get_tensor(f"word_vectors.{name}") for name in ("word_keys", "codes", "codebooks")}


def size_of_vectors(file: StrPath, encoding: str | None = None) -> int:
    if file != ENGLISH:
        return sniff_vectors(file, encoding).size
    parts, _, size = english_table()["codebooks"].shape
    return parts * size


def is_english(sentences: Iterable[Sequence[str]], tokenizer: ElmoTokenizer) -> bool:
    """Whether the bundled table has nearly all the words of this text."""
    counts = {word: count for word, count in _count_words(sentences).items() if word.isalpha()}
    if not (counts and _can_read_english_table(tokenizer)):
        return False
    are_known = _have_keys(list(counts), english_table()["word_keys"], tokenizer)
    return bool(np.average(are_known, weights=list(counts.values())) >= _MIN_ENGLISH_SHARE)


def keys_and_rows(words: list[str], tokenizer: ElmoTokenizer) -> tuple[Tensor, Tensor]:
    """The sorted keys, and each one's place among the words. The model folds only ASCII, so other cases get keys."""
    rows = {word: row for row, word in enumerate(words)}
    for word in words:
        for form in () if word.isascii() or word != word.lower() else (word.capitalize(), word.upper()):
            rows.setdefault(form, rows[word])
    distinct, first = np.unique(_keys_of(list(rows), tokenizer).numpy(), return_index=True)
    return torch.from_numpy(distinct), torch.tensor(list(rows.values()), dtype=torch.long)[first]


def _count_words(sentences: Iterable[Sequence[str]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for words in sentences:
        if isinstance(words, str):
            raise TypeError("Each sentence must be a list of words, as from tokenizer.tokenize(text).")
        counts.update(map(str.lower, words))
    return counts


def _can_read_english_table(tokenizer: ElmoTokenizer) -> bool:
    return not tokenizer.character_encoder.alphabet  # its keys are hashes of bytes


def _table_of(given: dict[str, np.ndarray], tokenizer: ElmoTokenizer, standardize: bool) -> dict[str, Tensor]:
    (keys, rows) = keys_and_rows(list(given), tokenizer)
    table = np.stack(list(given.values()))
    if standardize:
        table = (table - table.mean(0)) / table.std(0).clip(min=_MIN_DEVIATION)
    return {"table": torch.from_numpy(table), "word_keys": keys, "rows": rows}


def _keys_of(words: list[str], tokenizer: ElmoTokenizer) -> Tensor:
    char_ids = torch.from_numpy(tokenizer.character_encoder(words)).split(_WORDS_AT_ONCE)
    return torch.cat([word_keys(some, tokenizer.max_characters_per_token, fold_case=False) for some in char_ids])


def _have_keys(words: list[str], keys: Tensor, tokenizer: ElmoTokenizer) -> np.ndarray:
    return np.isin(_keys_of(words, tokenizer).numpy(), keys.long().numpy())
