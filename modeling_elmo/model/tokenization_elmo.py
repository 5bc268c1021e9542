"""The tokenizer: one position for each word, with the word's characters beside its id."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from tokenizers import AddedToken, Encoding, Tokenizer, decoders, processors
from tokenizers.models import WordPiece
from transformers import BatchEncoding, TensorType, TokenizersBackend
from transformers.tokenization_utils_base import TruncationStrategy
from transformers.utils import PaddingStrategy

from .configuration_elmo import back_up_for_code
from .elmo_bundled import resolve_bundled
from .elmo_ids import BOS, BOS_ID, EOS, EOS_ID, PAD, PADDING, UNK, UNK_ID, CharacterEncoder, ids_of_words
from .elmo_splitting import (
    REPLACEMENT_CHARACTER,
    WordSplitter,
    build_normalizer,
    build_splitter,
    complete_span,
    encodable,
)

_OPTIONAL_OUTPUTS = (
    "return_token_type_ids",
    "return_attention_mask",
    "return_special_tokens_mask",
    "return_offsets_mapping",
    "return_length",
)


def for_backend(part: str | Sequence[str]) -> str | list[str]:
    """The backend refuses lone surrogates, and gives an empty word no position."""
    if isinstance(part, str):
        return encodable(part)
    return [encodable(word) or REPLACEMENT_CHARACTER for word in part]


def as_examples(text: Any, text_pair: Any, is_split_into_words: bool) -> tuple[list[list[Any]], bool]:
    """Each example as a list of its one or two sentences, and whether the input was a batch."""

    def is_sentence(value: Any) -> bool:
        if is_split_into_words:
            return isinstance(value, list | tuple) and all(isinstance(word, str) for word in value)
        return isinstance(value, str)

    def is_pair(value: Any) -> bool:
        return isinstance(value, list | tuple) and len(value) == 2 and not is_sentence(value)

    is_batch = not is_sentence(text) or (text == [] and text_pair is None)
    if not is_batch:
        examples = [[text] if text_pair is None else [text, text_pair]]
    elif isinstance(text, str) or not isinstance(text, Iterable):
        examples = [[text]]
    elif text_pair is None:
        text = list(text)
        examples = [list(item) if is_pair(item) else [item] for item in text]
    elif isinstance(text_pair, str) or len(text := list(text)) != len(text_pair):
        raise ValueError("text_pair must be a list with one sentence for each sentence of text.")
    else:
        examples = [list(pair) for pair in zip(text, text_pair, strict=True)]

    for example in examples:
        if not all(map(is_sentence, example)):
            cure = "A sentence is a string; for lists of words, pass is_split_into_words=True"
            if is_split_into_words:
                cure = "With is_split_into_words=True, a sentence is a list of strings"
            raise TypeError(f"{cure}. Got {example[0] if len(example) == 1 else example!r:.80}.")
    if is_batch and text_pair is None and not is_split_into_words and _look_like_words(text):
        warnings.warn(
            "Lists of two words are read as pairs of sentences, unless is_split_into_words=True.", stacklevel=1
        )
    return examples, is_batch


def _look_like_words(items: list[Any]) -> bool:
    return any(items) and all(isinstance(item, list) and len(" ".join(item).split()) == len(item) for item in items)


class ElmoTokenizer(TokenizersBackend):
    """Gives `input_ids` (B, T), `attention_mask` (B, T) and `char_ids` (B, T, width).

    A list of words is taken byte for byte. A string is brought to NFC with straight quotes, then split.

    Args:
        vocab: The words that have ids. `<S>`, `</S>` and `<UNK>` always come first; others keep their order.
        splitter: "moses"; "moses-elision" for French and Italian; "whitespace"; or "characters".
        max_characters_per_token: The width of `char_ids`, as in the model's config.
        alphabet: For a model that reads code points, not bytes: the characters that it knows.
        look_up_cut_words: A word that is too long for `char_ids` gets the id of what is left of it.
        task_rules: Split strings as `Predictor` does. Training sets this for a task model.

    Attributes:
        character_encoder: Called with a list of words, it gives their rows of `char_ids`, as a NumPy array.

    Raises:
        ValueError: For an unknown `splitter`, or a width below 3.
        TypeError: When called with something that is no sentence, pair or batch of them.

    Examples:
        >>> tokenizer = ElmoTokenizer()
        >>> tokenizer.tokenize("It isn't far.")
        ['It', 'isn', "'t", 'far', '.']
        >>> tokenizer(["A bank."], return_tensors="pt")["char_ids"].shape
        torch.Size([1, 5, 50])
    """

    vocab_files_names = {"tokenizer_file": "tokenizer.json"}
    model_input_names = ["input_ids", "attention_mask", "char_ids"]
    model: Any = WordPiece
    _tokenizer: Any

    def __init__(
        self,
        vocab: Mapping[str, int] | Iterable[str] | None = None,
        splitter: str = "moses",
        max_characters_per_token: int = 50,
        alphabet: str | None = None,
        look_up_cut_words: bool = False,
        task_rules: bool = False,
        **kwargs: Any,
    ) -> None:
        if isinstance(vocab, str):
            raise TypeError("vocab must be a list of words or a mapping from word to id, not a string.")
        if max_characters_per_token < 3:
            raise ValueError(f"max_characters_per_token must be at least 3, but is {max_characters_per_token}.")
        self.character_encoder = CharacterEncoder(max_characters_per_token, alphabet)
        self._longest_word = max_characters_per_token - 2 if look_up_cut_words else None

        saved = kwargs.pop("tokenizer_file", None)  # given in place of `vocab` under trust_remote_code
        if saved:
            vocab = Tokenizer.from_file(saved).get_vocab()
        words = sorted(vocab, key=vocab.__getitem__) if isinstance(vocab, Mapping) else vocab or ()
        self._tokenizer = Tokenizer(_whole_words([BOS, EOS, UNK, *words, PAD]))
        self._tokenizer.normalizer = build_normalizer(task_rules)
        self._tokenizer.pre_tokenizer = build_splitter(splitter, task_rules)
        self._word_splitter = WordSplitter(splitter, task_rules)
        self._tokenizer.decoder = decoders.Fuse() if splitter == "characters" else None
        self._tokenizer.post_processor = processors.TemplateProcessing(
            single=f"{BOS} $A {EOS}",
            pair=f"{BOS} $A {EOS} {BOS}:1 $B:1 {EOS}:1",
            special_tokens=[(BOS, BOS_ID), (EOS, EOS_ID)],
        )
        kwargs.update(bos_token=BOS, eos_token=EOS, unk_token=UNK, pad_token=PAD, split_special_tokens=True)
        kwargs.update(alphabet=alphabet, look_up_cut_words=look_up_cut_words, task_rules=task_rules)
        super().__init__(splitter=splitter, max_characters_per_token=max_characters_per_token, **kwargs)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load from a folder, a bundled model's name, or a name on the Hub."""
        return super().from_pretrained(resolve_bundled(pretrained_model_name_or_path), *args, **kwargs)

    @classmethod
    def _from_pretrained(cls, files: dict[str, Any], name: Any, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        for key in ("tokenizer_file", "tokenizer_config_file"):
            if not files.get(key):  # transformers would build one that knows no words
                raise OSError(
                    f"{name} has no {key.removesuffix('_file')}.json, or cannot be reached. A model's tokenizer must "
                    "be saved or pushed beside it."
                )
        return super()._from_pretrained(files, name, *args, **kwargs)

    @property
    def splitter(self) -> str:
        return self.init_kwargs["splitter"]

    @property
    def max_characters_per_token(self) -> int:
        return self.character_encoder.width

    def tokenize(
        self, text: str, pair: str | None = None, add_special_tokens: bool = False, **kwargs: Any
    ) -> list[str]:
        """The words of a string, as the model reads them, whether or not they are in the vocabulary."""
        words: list[str] = []
        for part in (text,) if pair is None else (text, pair):
            found = list(part) if kwargs.get("is_split_into_words") else self._word_splitter.tokenize(part)
            words += [BOS, *found, EOS] if add_special_tokens else found
        return words

    def word_offsets(self, text: str) -> list[tuple[int, int]]:
        """The (start, end) in the text of each word of `tokenize(text)`."""
        return self._word_splitter.split(text)[1]

    def convert_words_to_ids(self, words: Iterable[str]) -> list[int]:
        """The ids of words of the text, where "<S>" is three characters and no marker."""
        return ids_of_words(words, self._tokenizer.token_to_id, self._longest_word)

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Any:
        """Write the tokenizer and its code. A different file that has the name of one of those is backed up first."""
        back_up_for_code(__file__, save_directory)
        return super().save_pretrained(save_directory, *args, **kwargs)

    def _add_tokens(self, new_tokens: Sequence[str | AddedToken], special_tokens: bool = False) -> int:
        # New words join the vocabulary proper. As "added tokens" they would match inside longer words.
        new = dict.fromkeys(word for word in map(str, new_tokens) if self._tokenizer.token_to_id(word) is None)
        if new:
            known = self.get_vocab()
            self._tokenizer.model = _whole_words([*sorted(known, key=known.__getitem__), *new])
        special = [token for token in new_tokens if special_tokens or getattr(token, "special", False)]
        self._tokenizer.add_special_tokens(special)
        return len(new)

    def _encode_plus(  # type: ignore[override]
        self,
        text: Any,
        text_pair: Any = None,
        *,
        is_split_into_words: bool = False,
        return_tensors: str | TensorType | None = None,
        **kwargs: Any,
    ) -> BatchEncoding:
        examples, is_batch = as_examples(text, text_pair, is_split_into_words)
        if not examples:
            return self._empty_batch(return_tensors)

        origins, encodings = self._encode(examples, is_split_into_words, **kwargs)
        batch = BatchEncoding({}, encodings)
        wanted = {name: kwargs[name] for name in _OPTIONAL_OUTPUTS if name in kwargs}
        for encoding in encodings:
            for name, values in self._convert_encoding(encoding, **wanted)[0].items():
                batch.data.setdefault(name, []).extend(values)
        if kwargs.get("return_overflowing_tokens"):
            batch["overflow_to_sample_mapping"] = origins

        sources = [examples[i] for i in origins]
        if is_split_into_words:
            words = sources
        else:
            split = {part: self.tokenize(part) for part in set(chain.from_iterable(examples))}
            words = [[split[part] for part in source] for source in sources]
            for spans, encoding, source in zip(batch.get("offset_mapping", ()), encodings, sources, strict=False):
                for position, part in enumerate(encoding.sequence_ids):
                    if part is not None and not source[part].isascii():
                        spans[position] = complete_span(source[part], spans[position])

        char_ids = self._encode_characters(encodings, words, batch["input_ids"])
        lengths = [len(encoding) for encoding in encodings]
        if return_tensors is not None and len(set(lengths)) == 1:
            char_ids = char_ids.reshape(len(lengths), lengths[0], self.character_encoder.width)
            batch["char_ids"] = torch.from_numpy(char_ids) if return_tensors == "pt" else char_ids
        else:  # small integers take a quarter of the room in a `datasets` table
            compact = char_ids.astype(np.int32 if self.character_encoder.alphabet else np.int16)
            batch["char_ids"] = np.split(compact, np.cumsum(lengths[:-1], dtype=np.int64))
        if not is_batch and return_tensors is None and not kwargs.get("return_overflowing_tokens"):
            batch.data = {key: value if key == "length" else value[0] for key, value in batch.items()}
        return batch.convert_to_tensors(return_tensors)

    def _encode(
        self,
        examples: list[list[Any]],
        is_split_into_words: bool,
        *,
        add_special_tokens: bool = True,
        padding_strategy: PaddingStrategy = PaddingStrategy.DO_NOT_PAD,
        truncation_strategy: TruncationStrategy = TruncationStrategy.DO_NOT_TRUNCATE,
        max_length: int | None = None,
        stride: int = 0,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_overflowing_tokens: bool = False,
        **_: Any,
    ) -> tuple[list[int], list[Encoding]]:
        """The rows of the batch, and the example that each came from."""
        # This backend shares the vocabulary, but has no added tokens to find in the text, and leaves given words alone.
        backend: Any = Tokenizer(self._tokenizer.model)
        backend.post_processor = self._tokenizer.post_processor
        if not is_split_into_words:
            backend.normalizer = self._tokenizer.normalizer
            backend.pre_tokenizer = self._tokenizer.pre_tokenizer
        if truncation_strategy != TruncationStrategy.DO_NOT_TRUNCATE:
            backend.enable_truncation(
                max_length, stride=stride, strategy=truncation_strategy.value, direction=self.truncation_side
            )

        origins = []
        encodings = []
        for i, parts in enumerate(examples):  # not `encode_batch`, whose threads would fight torch's for the cores
            first = backend.encode(
                *map(for_backend, parts), is_pretokenized=is_split_into_words, add_special_tokens=add_special_tokens
            )
            rows = [first, *first.overflowing] if return_overflowing_tokens else [first]
            origins += [i] * len(rows)
            encodings += rows

        if padding_strategy != PaddingStrategy.DO_NOT_PAD:
            length = max_length if padding_strategy == PaddingStrategy.MAX_LENGTH else None
            length = length or max(map(len, encodings))
            length += -length % (pad_to_multiple_of or 1)
            side = padding_side or self.padding_side
            pad_id = self.pad_token_id
            for encoding in encodings:
                encoding.pad(length, direction=side, pad_id=pad_id, pad_token=PAD)
        return origins, encodings

    def _encode_characters(
        self, encodings: list[Encoding], words: list[list[Any]], input_ids: list[list[int]]
    ) -> np.ndarray:
        """The char ids of all positions, end to end. They come from the words, as tokens may be `<UNK>`.

        A word that merely reads "<S>" gets the unknown id in `input_ids`.
        """
        marker_rows = {BOS_ID: 0, EOS_ID: 1, self.pad_token_id: 2}
        word_rows: dict[str, int] = {}
        rows = []
        seen = []
        for encoding, parts, ids in zip(encodings, words, input_ids, strict=True):
            for position, (part, index) in enumerate(zip(encoding.sequence_ids, encoding.word_ids, strict=True)):
                if part is None or index is None:
                    rows.append(marker_rows[ids[position]])
                    continue
                word = parts[part][index]
                seen.append(word)
                rows.append(word_rows.setdefault(word, len(marker_rows) + len(word_rows)))
                if ids[position] in marker_rows:
                    ids[position] = UNK_ID
                elif self._longest_word and len(word) > self._longest_word:
                    (ids[position],) = self.convert_words_to_ids([word])
        self.character_encoder.warn_if_many_are_cut(seen)
        padding = np.full((1, self.character_encoder.width), PADDING, dtype=np.int64)
        table = np.concatenate([self.character_encoder.boundaries, padding, self.character_encoder(list(word_rows))])
        return table[np.array(rows, dtype=np.int64)]

    def _empty_batch(self, return_tensors: str | TensorType | None) -> BatchEncoding:
        shapes = {"input_ids": (0, 0), "attention_mask": (0, 0), "char_ids": (0, 0, self.character_encoder.width)}
        arrays = {key: np.zeros(shape, dtype=np.int64) for key, shape in shapes.items()}
        return BatchEncoding(arrays if return_tensors else {key: [] for key in shapes}, tensor_type=return_tensors)

    def _pad(self, encoded_inputs: Any, *args: Any, **kwargs: Any) -> Any:
        padded = super()._pad(encoded_inputs, *args, **kwargs)
        if "char_ids" in padded:
            length = len(padded["input_ids"])
            given = len(padded["char_ids"])
            start = length - given if (kwargs.get("padding_side") or self.padding_side) == "left" else 0
            rows = np.full((length, self.character_encoder.width), PADDING, dtype=np.int64)
            if given:
                rows[start : start + given] = padded["char_ids"]
            padded["char_ids"] = rows
        return padded


def _whole_words(words: Iterable[str]) -> WordPiece:
    # WordPiece with no pieces, since the NER pipeline merges and loses words under WordLevel.
    vocab = {word: i for i, word in enumerate(dict.fromkeys(words))}
    longest = max(map(len, vocab))
    return WordPiece(vocab, unk_token=UNK, continuing_subword_prefix="\uffff", max_input_chars_per_word=longest)


ElmoTokenizer.register_for_auto_class()
