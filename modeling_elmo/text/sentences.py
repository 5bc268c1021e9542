"""What the Python API accepts as sentences."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from ..errors import ElmoError

Sentence = str | Sequence[str]

MAX_WORDS = 200_000  # in one sentence, whose layers must all be in memory at once

# The usual names of a pair's texts, as the keys of an input and as the columns of a table.
PAIR_NAMES = (
    ("text", "text_pair"),
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("sentence_A", "sentence_B"),
    ("question1", "question2"),
    ("text1", "text2"),
    ("text_a", "text_b"),
)
QUESTION_NAMES = ("question", "context")

_UNSPACED = re.compile(
    "[\u3040-\u30ff\u3400-\u9fff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"
)  # kana, Han; Thai, Lao, Burmese, Khmer


class SplitsWords(Protocol):
    """An `ElmoTokenizer`, or the `WordSplitter` that it works with."""

    def tokenize(self, text: str) -> list[str]: ...


def check_sentences(sentences: Iterable[object], *, may_be_words: bool = False) -> None:
    """Object to one sentence where a list of them is expected. A table's column may well have only single words."""
    if isinstance(sentences, str | bytes):
        raise TypeError("Pass a list of sentences, not a single string: [text] for one sentence.")
    if isinstance(sentences, Mapping) or hasattr(sentences, "columns"):  # which would give its keys or its column names
        raise TypeError(f"Pass a list of sentences, not a {type(sentences).__name__}: one column, as in table['text'].")
    # Only a warning: a batch of one-word queries looks the same, and must not fail.
    if may_be_words or not isinstance(sentences, list | tuple):
        return
    if len(sentences) > 1 and all(map(_is_one_word, sentences)):
        warnings.warn(
            "Each string in this list is one word, and is read as a sentence of its own. If they are the words of "
            "one sentence, pass [words]. If they are not, [[word] for word in words] avoids this warning.",
            stacklevel=3,
        )


def check_length(words: Sequence[str], cure: str = "", place: str = "A sentence") -> None:
    if len(words) > MAX_WORDS:
        raise ElmoError(
            f"{place} has {len(words):,} words, and the limit is {MAX_WORDS:,}. Split the text into sentences, "
            f"as --format paragraphs does{cure}."
        )


def are_characters(words: Iterable[str]) -> bool:
    """Whether these are Chinese or Japanese text, a character at a time."""
    lettered = [word for word in words if word.isalpha()]
    lengths = [len(word) for word in lettered if _UNSPACED.search(word)]
    return len(lengths) > len(lettered) / 2 and lengths.count(1) >= 0.99 * len(lengths)


def is_unspaced(texts: Iterable[str]) -> bool:
    """Whether most of their letters are of a script without spaces between words, such as Chinese or Thai."""
    letters = "".join(filter(str.isalpha, "".join(texts)))
    return len(_UNSPACED.findall(letters)) > len(letters) / 2


def _is_one_word(sentence: object) -> bool:
    return isinstance(sentence, str) and len(sentence.split()) == 1


def words_of(sentence: Sentence, tokenizer: SplitsWords) -> list[str]:
    if isinstance(sentence, str):
        return tokenizer.tokenize(sentence)
    if isinstance(sentence, Iterable) and not isinstance(sentence, Mapping | set):
        words = list(sentence)
        if all(isinstance(word, str) for word in words):
            return words
    raise TypeError(f"A sentence is a string or a list of strings, but got {sentence!r:.80}.")
