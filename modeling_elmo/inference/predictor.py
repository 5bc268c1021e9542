"""One way to ask any task model about raw text."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, groupby, islice
from typing import Any, Self

import numpy as np
import torch

from ..backends.devices import choose_device, evaluating
from ..errors import ElmoError
from ..files.reading import StrPath
from ..model.modeling_answering import ElmoForQuestionAnswering
from ..model.modeling_bilm import IGNORED
from ..model.modeling_classification import ElmoForSequenceClassification
from ..model.modeling_coreference import ElmoForCoreference
from ..model.modeling_roles import ElmoForSemanticRoleLabeling
from ..model.modeling_tagging import ElmoForTokenClassification
from ..model.tokenization_elmo import ElmoTokenizer
from ..storage.loading import load_as_saved
from ..text.batching import by_budget
from ..text.features import Features, collate, encode_rows
from ..text.passages import best_answer, passage_windows
from ..text.sentences import check_sentences
from ..text.split_text import Text
from ..text.tag_schemes import is_span_scheme, spans_of

Input = str | tuple[str, ...] | Mapping[str, Any]
Result = dict[str, Any]

_KEYS = (
    ("question", "context"),
    ("text", "text_pair"),
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("text",),
    ("sentence",),
)
_READ_AHEAD_WORDS, _BATCH_POSITIONS = 16384, 4096


class Predictor:
    """Gives a dictionary for each input, as docs/fine-tuning.md lists them. Offsets count the input's characters."""

    def __init__(self, model: Any, tokenizer: ElmoTokenizer) -> None:
        tasks = {
            ElmoForTokenClassification: self._tag,
            ElmoForSequenceClassification: self._classify,
            ElmoForQuestionAnswering: self._answer,
            ElmoForSemanticRoleLabeling: self._find_roles,
            ElmoForCoreference: self._resolve,
        }
        task = next((task for kind, task in tasks.items() if isinstance(model, kind)), None)
        if task is None:
            raise ElmoError(
                f"The model is an {type(model).__name__}, with no task head. The scripts in examples/ train one."
            )
        self.model, self.tokenizer, self._task = model, tokenizer, task
        self._is_classifier = isinstance(model, ElmoForSequenceClassification)
        self._needs_pairs = isinstance(model, ElmoForQuestionAnswering) or (
            self._is_classifier and model.config.classifier == "esim"
        )

    @classmethod
    def from_pretrained(cls, path: StrPath, *, device: str | torch.device | None = None) -> Self:
        model, tokenizer = load_as_saved(path)
        return cls(torch.nn.Module.to(model, choose_device(device)), tokenizer)

    def __call__(self, item: Input, *, pretokenized: bool = False) -> Result:
        """The result for one input: a string, a tuple of two, or a mapping such as {"question": …, "context": …}."""
        return next(self.stream([item], pretokenized=pretokenized))

    def stream(self, items: Iterable[Input], *, pretokenized: bool = False) -> Iterator[Result]:
        """The results for many inputs, in order. It batches by itself. `pretokenized` splits at whitespace only."""
        if isinstance(items, str | Mapping):
            raise TypeError("stream takes a list of inputs. For one, call the predictor itself.")
        check_sentences(items)
        texts = ([Text.of(string, self.tokenizer, pretokenized) for string in self._strings(item)] for item in items)
        groups = by_budget(texts, _READ_AHEAD_WORDS, lambda parts: sum(len(text.words) + 2 for text in parts))
        return (result for group in groups for result in self._task(group))

    def _strings(self, item: Input) -> tuple[str, ...]:
        strings: Any = (item,) if isinstance(item, str) else item
        if isinstance(item, Mapping):
            keys = next((keys for keys in _KEYS if all(key in item for key in keys)), None)
            if keys is None:
                raise ElmoError(f"An input needs the keys {'; or '.join(map(' and '.join, _KEYS))}.")
            strings = tuple(item[key] for key in keys)
        if not isinstance(strings, tuple) or not all(isinstance(string, str) for string in strings):
            raise ElmoError(f"An input is a string, a tuple of two, or a mapping of strings, but got {item!r:.80}.")
        if len(strings) not in ((2,) if self._needs_pairs else (1, 2) if self._is_classifier else (1,)):
            wanted = "two texts, the question or premise first" if self._needs_pairs else "one text"
            raise ElmoError(f"This model reads {wanted}, but got {len(strings)}.")
        return strings

    @torch.no_grad()
    def _run(self, rows: list[Features], *fields: str) -> list[list[np.ndarray]]:
        """These fields of the model's output, for each row."""
        order, results = sorted(range(len(rows)), key=lambda i: -len(rows[i]["input_ids"])), {}
        with evaluating(self.model):
            while order:
                size = max(1, _BATCH_POSITIONS // len(rows[order[0]]["input_ids"]))
                batch, order = order[:size], order[size:]
                inputs = {key: value.to(self.model.device) for key, value in collate([rows[i] for i in batch]).items()}
                output = self.model(**inputs, return_dict=True)
                for i, *values in zip(batch, *(output[field].cpu().numpy() for field in fields), strict=True):
                    results[i] = values
        return [results[i] for i in range(len(rows))]

    def _tags(self, logits: np.ndarray, words: int) -> list[str]:
        names = self.model.config.label_names
        return [names[number] for number in logits[1 : words + 1].argmax(1)]

    def _tag(self, group: list[list[Text]]) -> Iterator[Result]:
        rows = encode_rows(self.tokenizer, [[text.words] for (text,) in group])
        for (text,), (logits,) in zip(group, self._run(rows, "logits"), strict=True):
            tags = self._tags(logits, len(text.words))
            result: Result = {"words": text.words, "offsets": text.offsets, "tags": tags}
            if is_span_scheme(self.model.config.label_names):
                result["entities"] = [{"label": label, **text.span(*ends)} for label, *ends in spans_of(tags)]
            yield result

    def _classify(self, group: list[list[Text]]) -> Iterator[Result]:
        rows = encode_rows(self.tokenizer, [[text.words for text in texts] for texts in group])
        names, kind = self.model.config.label_names, self.model.config.problem_type
        for (logits,) in self._run(rows, "logits"):
            scores = torch.from_numpy(logits)
            if kind == "multi_label_classification":
                result: Result = {"labels": [name for name, logit in zip(names, logits, strict=True) if logit > 0]}
                scores = scores.sigmoid()
            elif kind == "regression" or len(names) == 1:
                result = {}
            else:
                result, scores = {"label": names[logits.argmax()]}, scores.softmax(0)
            yield result | {"scores": dict(zip(names, scores.tolist(), strict=True))}

    def _answer(self, group: list[list[Text]]) -> Iterator[Result]:
        windows = [passage_windows(question, passage) for question, passage in group]
        rows = encode_rows(self.tokenizer, [window.sentences for some in windows for window in some])
        logits = iter(self._run(rows, "start_logits", "end_logits"))
        for (_, passage), some in zip(group, windows, strict=True):
            read = zip(some, islice(logits, len(some)), strict=True)
            yield best_answer(passage, [(window, starts, ends) for window, (starts, ends) in read])

    def _find_roles(self, group: list[list[Text]]) -> Iterator[Result]:
        sentences = [  # each with its text, and the word at which it starts there
            (number, first, words)
            for number, (text,) in enumerate(group)
            for first, words in zip(accumulate(map(len, text.sentences()), initial=0), text.sentences(), strict=False)
        ]
        rows = encode_rows(self.tokenizer, [[words] for _, _, words in sentences])
        found = [
            (sentence, position, row | {"predicate_mask": np.arange(len(row["input_ids"])) == position})
            for sentence, row, (logits,) in zip(sentences, rows, self._run(rows, "predicate_logits"), strict=True)
            for position in np.flatnonzero(logits > 0).tolist()
        ]
        frames: list[list[Result]] = [[] for _ in group]
        for ((number, first, words), position, _), (logits,) in zip(
            found, self._run([row for _, _, row in found], "logits"), strict=True
        ):
            (text,), predicate = group[number], first + position - 1
            spans = [span for span in spans_of(self._tags(logits, len(words))) if span[0] != "V"]
            arguments = [{"label": label, **text.span(first + start, first + end)} for label, start, end in spans]
            frames[number].append({"predicate": text.span(predicate, predicate), "arguments": arguments})
        return ({"frames": some} for some in frames)

    def _resolve(self, group: list[list[Text]]) -> Iterator[Result]:
        rows = encode_rows(self.tokenizer, [text.sentences() for (text,) in group])
        for (text,), (mentions,) in zip(group, self._run(rows, "mentions"), strict=True):
            yield {"clusters": [[text.span(*mention) for mention in cluster] for cluster in clusters_of(mentions)]}


def clusters_of(mentions: np.ndarray) -> list[list[tuple[int, int]]]:
    """A row of `ElmoForCoreference`'s mentions, as lists of (first word, last word)."""
    found = sorted((cluster, first, last) for first, last, cluster in mentions.tolist() if cluster != IGNORED)
    return [[(first, last) for _, first, last in some] for _, some in groupby(found, lambda mention: mention[0])]
