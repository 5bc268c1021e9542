"""An `evaluate` module. `evaluate.load` copies this file elsewhere, so its imports are absolute."""

import datasets
import evaluate
from seqeval import metrics

from modeling_elmo.tasks import is_span_scheme


class Tagging(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        tags = datasets.List(datasets.Value("string"))
        return evaluate.MetricInfo(
            description="Accuracy by word and, for span tags, entity scores as the CoNLL shared tasks counted them.",
            citation="",
            features=datasets.Features(predictions=tags, references=tags),
        )

    def _compute(self, predictions: list[list[str]], references: list[list[str]]) -> dict[str, float]:
        scores = {"accuracy": metrics.accuracy_score(references, predictions)}
        if is_span_scheme({tag for tags in (*references, *predictions) for tag in tags}):
            for name, score in (
                ("precision", metrics.precision_score),
                ("recall", metrics.recall_score),
                ("f1", metrics.f1_score),
            ):
                scores[name] = score(references, predictions, zero_division=0)
        return {name: float(value) for name, value in scores.items()}
