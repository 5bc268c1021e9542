"""A trained model's predictions for labelled examples, and their scores."""

from pathlib import Path
from typing import Any, NamedTuple

from ..files.writing import to_json, write_text, write_whole
from ..inference.predictor import Predictor, task_and_runner
from ..readers.labelled_file import LabelledFile
from ..tasks.metrics import score_by_label
from ..tasks.task import Marks
from ..text.aligned import aligned

_SHOWN_AS_THEY_ARE = ("mse",)  # the other scores are shares, and are shown as percentages


class Evaluation(NamedTuple):
    """
    Attributes:
        scores: The totals. They are empty for examples without labels, as are `right` and `found`.
        right, found: The right label and the predicted one, of each span, word or text.
    """

    examples: list[Any]
    predictions: list[Any]
    scores: dict[str, float]
    right: Marks
    found: Marks

    @property
    def by_label(self) -> dict[str, dict[str, float]]:
        return score_by_label(self.right, self.found)

    def named_scores(self, prefix: str) -> dict[str, float]:
        """As Trainer names them."""
        return {f"{prefix}_{name}": value for name, value in (self.scores | {"samples": len(self.examples)}).items()}

    def __str__(self) -> str:
        totals = [
            [name, f"{value:.4g}" if name in _SHOWN_AS_THEY_ARE else f"{100 * value:.2f}"]
            for name, value in self.scores.items()
        ]
        shares = ("precision", "recall", "f1")
        rows = [
            [label or "(span)", *(f"{100 * scores[name]:.2f}" for name in shares), f"{scores['support']:,}"]
            for label, scores in self.by_label.items()
        ]
        return aligned(totals) + (f"\n\n{aligned([['label', *shares, 'support'], *rows])}" if rows else "")


def evaluate(predictor: Predictor, examples: list[Any], has_labels: bool = True) -> Evaluation:
    task, run = task_and_runner(predictor)
    predictions = task.decode(examples, run(task.encode(examples), *task.output_fields, shrink=task.shrink))
    if not has_labels:
        return Evaluation(examples, predictions, {}, {}, {})
    return Evaluation(examples, predictions, task.score(examples, predictions), *task.marks(examples, predictions))


def write_test(predictor: Predictor, file: LabelledFile[Any], folder: Path) -> Evaluation:
    """Write a test file's predictions in its own format and, if it has labels, their scores."""
    evaluation = evaluate(predictor, file.examples, file.has_labels)
    with write_whole(folder / f"test_predictions{file.suffix}") as draft:
        file.write(draft, evaluation.predictions)
    if file.has_labels:
        write_json(folder / "test_results.json", evaluation.named_scores("test"))
    else:
        (folder / "test_results.json").unlink(missing_ok=True)  # those of another file
    return evaluation


def write_json(path: Path, content: Any) -> None:
    write_text(path, to_json(content, indent=2) + "\n")
