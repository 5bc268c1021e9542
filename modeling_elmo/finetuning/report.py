"""What a task's run writes beside its model: scores, predictions, plots and a card."""

from pathlib import Path
from typing import Any, NamedTuple

from transformers import TrainerState

from ..files.writing import write_json
from ..inference.evaluation import Evaluation, evaluate, write_test
from ..inference.predictor import Predictor
from ..tasks.classification import Classification
from ..tasks.metrics import entities_of, precision_recall_f1
from ..tasks.ner import Tagging
from ..text.aligned import aligned
from .baselines import baseline_scores
from .card import task_card
from .plots import draw_plots
from .preparation import Preparation
from .schedule import Criterion


class Outcome(NamedTuple):
    """
    Attributes:
        scores: What eval_results.json and any test_results.json hold.
        evaluations: For a task, those of "validation", and of a "test" file that has labels.
    """

    scores: dict[str, float]
    evaluations: dict[str, Evaluation]

    def print(self) -> None:
        tables = [f"{split.capitalize()}\n{evaluation}" for split, evaluation in self.evaluations.items()]
        if self.scores:
            print("\n\n".join(tables) or aligned([[name, f"{value:.4g}"] for name, value in self.scores.items()]))


def write_scores(
    folder: Path, scores: dict[str, float], prepared: Preparation | None, out_of_fold: Evaluation | None
) -> Outcome:
    """`scores` are Trainer's, on the validation examples. A task adds its own, and those of any test file.

    Without validation examples, the predictions of any cross-validation stand in for them.
    """
    evaluations, of_test = {}, {}
    if prepared:
        predictor = Predictor(prepared.model, prepared.task.tokenizer)
        if prepared.valid:
            evaluations["validation"] = evaluate(predictor, prepared.valid, unscored=prepared.task.unscored_types)
        elif out_of_fold:
            evaluations["validation"] = out_of_fold
        if evaluations:
            evaluations["validation"].scores.update(
                _baselines(prepared) | _unseen_f1(prepared, evaluations["validation"])
            )
            scores = scores | evaluations["validation"].named_scores("eval")
        if file := prepared.files.get("test"):
            unscored = prepared.unmarked_types(file.examples) if file.has_labels else ()
            if (test := write_test(predictor, file, folder, unscored)).scores:
                evaluations["test"], of_test = test, test.named_scores("test")
    if scores:
        write_json(folder / "eval_results.json", scores)
    if evaluations:
        write_json(folder / "scores_by_label.json", {split: some.by_label for split, some in evaluations.items()})
    return Outcome(scores | of_test, evaluations)


def _baselines(prepared: Preparation) -> dict[str, float]:
    if not (isinstance(prepared.task, Classification) and (train := prepared.train)):
        return {}
    folds = [([train[i] for i in kept], [train[i] for i in held]) for kept, held in prepared.folds]
    return baseline_scores(prepared.task, [(train, prepared.valid)] if prepared.valid else folds)


def _unseen_f1(prepared: Preparation, evaluation: Evaluation) -> dict[str, float]:
    """Of the entities that no training example has, in any case. It says more about new text than the whole F1 does."""
    if not (isinstance(prepared.task, Tagging) and prepared.train and "f1" in evaluation.scores):
        return {}

    def name_of(examples: list[Any], place: Any) -> str:
        number, first, last = place
        return " ".join(examples[number].words[first : last + 1]).lower()

    seen = {name_of(prepared.train, place) for place in entities_of([tags for _, tags in prepared.train])}
    predicted, gold = (
        {(place, label) for place, label in entities.items() if name_of(evaluation.examples, place) not in seen}
        for entities in (evaluation.predicted, evaluation.gold)
    )
    return {"unseen_f1": precision_recall_f1(predicted, gold)["f1"]} if gold else {}


def write_card(
    folder: Path, prepared: Preparation, outcome: Outcome, state: TrainerState, criterion: Criterion, kept: int
) -> None:
    """With its plots. `kept` is the step of the model."""
    choice, plots = f"This is the model of step {kept:,}", []
    if prepared.folds:
        choice = "This is a linear head, fitted to all the training examples"
        choice += "" if prepared.valid else ". Its validation scores are from cross-validation on them"
        plots = draw_plots(folder, state, criterion, kept, outcome.evaluations["validation"])
    elif kept in dict(criterion.history(state)):
        plots = draw_plots(folder, state, criterion, kept, outcome.evaluations["validation"])
        if prepared.settings.keeps_best:
            choice += (
                f", which had the best validation {criterion.metric}. As those examples chose it, their scores are a "
                "little optimistic"
            )
    card = task_card(prepared, outcome.evaluations, f"{choice}.", plots)
    (folder / "README.md").write_text(card, encoding="utf-8", errors="replace")
