"""The raw text that a teacher labels."""

import sys
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import ElmoError
from ..model.tokenization_elmo import ElmoTokenizer
from ..readers.corpora import expand
from ..readers.texts import TextFile
from ..text.sentences import Sentence, check_length, words_of
from .teachers import Texts


class Unlabelled(NamedTuple):
    """A text or a pair: as the file has it, and in the student's words."""

    texts: Texts
    words: tuple[list[str], ...]


def read_unlabelled(
    data: Any, tokenizer: ElmoTokenizer, text_count: int, output_dir: Path
) -> dict[str, list[Unlabelled]]:
    """Each file's texts, but for those without words."""

    def split(text: Sentence) -> list[str]:
        words = text.split() if data.unlabelled_pretokenized and isinstance(text, str) else words_of(text, tokenizer)
        check_length(words)
        return list(map(sys.intern, words))

    files = {}
    for path in expand(data.unlabelled_files, output_dir):
        file = TextFile(
            path, data.unlabelled_format, data.unlabelled_columns or (), data.encoding, counts=(text_count,)
        )
        records = ((record.text, record.pair or "")[:text_count] for record in file)
        inputs = (Unlabelled(texts, tuple(map(split, texts))) for texts in records)
        files[path] = [item for item in inputs if all(item.words)]
        if not files[path]:
            raise ElmoError(f"There are no words in {path}.")
    return files
