"""Whether a tokenizer is a model's own. Another one's ids would give wrong results without any error."""

import hashlib
from typing import Any

from ..errors import ElmoError
from ..model.elmo_ids import NUM_BYTE_IDS, UNKNOWN_CHARACTER
from ..text.sentences import are_characters

TOKENIZER_SETTINGS = ("splitter", "max_characters_per_token", "alphabet", "look_up_cut_words", "task_rules")

_CURE = "Use the tokenizer that was saved with the model."


def vocabulary_digest(tokenizer: Any, size: int) -> str:
    """Of its first words, which stay as they are when others are added."""
    words = tokenizer.convert_ids_to_tokens(list(range(min(size, len(tokenizer)))))
    return hashlib.sha256(ascii(words).encode()).hexdigest()[:16]


def check_tokenizer(model: Any, tokenizer: Any) -> None:
    """Raise an `ElmoError` if they differ in anything that the model reads."""
    has_word_vectors = getattr(model, "word_vectors", None) is not None
    check_pairing(model.config, tokenizer, has_softmax=hasattr(model, "softmax"), has_word_vectors=has_word_vectors)


def check_pairing(config: Any, tokenizer: Any, *, has_softmax: bool, has_word_vectors: bool) -> None:
    alphabet = tokenizer.init_kwargs.get("alphabet")
    characters = UNKNOWN_CHARACTER + 1 + len(alphabet) if alphabet else NUM_BYTE_IDS
    width = getattr(tokenizer, "max_characters_per_token", None)
    if (config.char_filters or config.task_char_filters) and (width, characters) != (
        config.max_characters_per_token,
        config.num_characters,
    ):
        raise ElmoError(f"The tokenizer encodes characters otherwise than the model reads them. {_CURE}")

    digest = getattr(config, "vocabulary_digest", None)  # older carried code lacks the setting
    reads_ids = config.word_embedding_size or has_softmax
    differs = reads_ids and (
        len(tokenizer) < config.vocab_size or digest not in (None, vocabulary_digest(tokenizer, config.vocab_size))
    )
    if config.task_vocab_size and has_word_vectors:
        may_have_grown = tokenizer.name_or_path == config.name_or_path
        differs |= len(tokenizer) < config.task_vocab_size
        differs |= len(tokenizer) > config.task_vocab_size and not may_have_grown
    if differs:
        raise ElmoError(f"The tokenizer's {len(tokenizer):,} words are not the model's vocabulary. {_CURE}")


def task_splitter(config: Any, tokenizer: Any) -> str:
    """The tokenizer's own. A tagger of format version 1 shows only by its words that it was trained on characters."""
    added = tokenizer.convert_ids_to_tokens(list(range(config.vocab_size, config.task_vocab_size)))
    if tokenizer.splitter == "moses" and are_characters(added):
        return "characters"
    return tokenizer.splitter
