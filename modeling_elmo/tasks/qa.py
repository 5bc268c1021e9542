"""The span of a passage that answers a question."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ElmoError
from ..files.reading import suffix_of
from ..formats.inputs import open_file
from ..formats.layout import SUFFIXES
from ..formats.options import Schema
from ..formats.squad import write_answers
from ..model.elmo_ids import IGNORED
from ..model.elmo_splitting import WordSplitter
from ..text.split_text import SplitText
from .data_arguments import DataArguments
from .examples import LabelledFile, Question
from .features import Features, encode_rows
from .metrics import score_answers
from .passages import best_answer, passage_windows
from .questions import questions
from .task import Outputs, Result, Run, Task

if TYPE_CHECKING:  # `elmo evaluate` runs without transformers
    from ..model.elmo_settings import ElmoSettings
    from ..model.tokenization_elmo import ElmoTokenizer


class Answering(Task[Question]):
    name = "qa"
    settings = ("held_out_articles",)
    unit = "questions"
    output_fields = ("start_logits", "end_logits")
    text_counts = (2,)

    @classmethod
    def read(
        cls, path: str, data: DataArguments, config: ElmoSettings | None, labels_optional: bool
    ) -> LabelledFile[Question]:
        options = replace(data.layout_options(), text_column_name="question", pair_column_name="context")
        if options.format is None and suffix_of(path) not in SUFFIXES["parquet"] and not Path(path).is_dir():
            options.format = "json"
        return questions(open_file(path, options, Schema(text_counts=(2,)), verbatim=True), labels_optional)

    @classmethod
    def write(cls, path: Path, file: LabelledFile[Question], predictions: Sequence[str]) -> None:
        write_answers(path, file.records, predictions)

    @classmethod
    def output_suffix(cls, file: LabelledFile[Question]) -> str:
        return ".json"

    @classmethod
    def read_split(cls, split: str, data: DataArguments, config: ElmoSettings | None) -> LabelledFile[Question]:
        if split == "test" or not data.held_out_articles:
            return super().read_split(split, data, config)
        file = super().read_split("train", data, config)
        articles = sorted({question.article for question in file.examples})
        if data.validation_file or not 0 < data.held_out_articles < len(articles):
            raise ElmoError(
                f"--held_out_articles takes the place of --validation_file, and must be below {len(articles)}."
            )
        held_out = set(articles[-data.held_out_articles :])
        kept = [question for question in file.examples if (question.article in held_out) == (split == "validation")]
        return replace(file, examples=kept, groups=None)

    @classmethod
    def join(cls, files: list[LabelledFile[Question]]) -> LabelledFile[Question]:
        """Articles are counted on through the files."""
        articles_before = 0
        for file in files:
            file.examples = [each._replace(article=each.article + articles_before) for each in file.examples]
            articles_before = 1 + max((each.article for each in file.examples), default=articles_before)
        return super().join(files)

    @classmethod
    def has_validation(cls, data: DataArguments) -> bool:
        return bool(data.validation_file or data.held_out_articles)

    @classmethod
    def sentences(cls, examples: list[Question], tokenizer: ElmoTokenizer) -> Iterable[Sequence[str]]:
        strings = dict.fromkeys(string for example in examples for string in (example.question, example.context))
        return map(tokenizer.tokenize, strings)

    @classmethod
    def show(cls, example: Question) -> str:
        return f"{example.answer_texts[0]!r} for {example.question!r} in {example.context!r}"

    def _split(self, examples: list[Question]) -> list[list[SplitText]]:
        """Each question with its passage. A passage's questions come together, so it is split once."""
        split = lru_cache(maxsize=2)(
            partial(SplitText.of, splitter=WordSplitter(self.tokenizer.splitter, task_rules=True))
        )
        return [[split(example.question), split(example.context)] for example in examples]

    def encode(self, examples: list[Question]) -> list[Features]:
        """A row for each window. One that doesn't hold the first answer whole has no label."""
        sentences = []
        labels = []
        for example, (question, passage) in zip(examples, self._split(examples), strict=True):
            start, end = example.answers[0] if example.answers else (0, 0)
            words = [i for i, span in enumerate(passage.offsets) if span[0] < end and start < span[1]]
            for window in passage_windows(question, passage):
                places = dict(enumerate(window.positions, window.first))
                is_inside = bool(words) and words[0] in places and words[-1] in places
                first, last = (places[words[0]], places[words[-1]]) if is_inside else (IGNORED, IGNORED)
                sentences.append(window.sentences)
                labels.append({"start_positions": first, "end_positions": last})
        return [row | label for row, label in zip(encode_rows(self.tokenizer, sentences), labels, strict=True)]

    def encode_for_training(self, examples: list[Question], data: DataArguments, seed: int) -> list[Features]:
        return [row for row in self.encode(examples) if row["start_positions"] != IGNORED]

    def decode(self, examples: list[Question], outputs: Outputs) -> list[str]:
        return [result["answer"] for result in _best_answers(self._split(examples), outputs)]

    def score(self, examples: list[Question], predictions: list[str]) -> dict[str, float]:
        return score_answers(predictions, [example.answer_texts for example in examples])

    def predict(self, inputs: list[list[SplitText]], run: Run) -> Iterator[Result]:
        windows = [window.sentences for texts in inputs for window in passage_windows(*texts)]
        return _best_answers(inputs, run(encode_rows(self.tokenizer, windows), *self.output_fields))


def _best_answers(inputs: list[list[SplitText]], logits: Outputs) -> Iterator[Result]:
    """From the start logits and the end logits of all the inputs' windows."""
    rows = zip(*logits, strict=True)
    for question, passage in inputs:
        windows = zip(passage_windows(question, passage), rows, strict=False)  # which takes only this input's rows
        yield best_answer(passage, [(window, starts, ends) for window, (starts, ends) in windows])
