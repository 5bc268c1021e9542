"""What a task's run writes beside its model: scores, predictions, plots and a card."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

from transformers import TrainerState

from ..files.run_files import CARD, TEST_PREDICTIONS
from ..files.writing import write_json
from ..inference.evaluation import Evaluation, evaluate
from ..inference.predictor import Predictor
from ..tasks.classification import Classification
from ..tasks.examples import TaggedSentence
from ..tasks.metrics import entities_of, precision_recall_f1
from ..tasks.ner import Tagging
from ..tasks.summary import unmentioned_types
from ..text.aligned import aligned
from .baselines import baseline_scores
from .callbacks import Criterion
from .card import task_card
from .plots import draw_plots
from .preparation import Run, TaskRun
from .training import Fit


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


def write_scores(folder: Path, scores: dict[str, float], run: Run, fit: Fit | None) -> Outcome:
    """`scores` are Trainer's, on the validation examples. A task adds its own, and those of any test file."""
    evaluations = {}
    of_test = {}
    if isinstance(run, TaskRun):
        if validation := _validation(run, fit):
            evaluations["validation"] = validation
            scores = scores | validation.named_scores("eval")
        if test := _test(run, folder):
            evaluations["test"] = test
            of_test = test.named_scores("test")
    if scores:
        write_json(folder / "eval_results.json", scores)
    if evaluations:
        write_json(folder / "scores_by_label.json", {split: some.by_label for split, some in evaluations.items()})
    return Outcome(scores | of_test, evaluations)


def _validation(run: TaskRun, fit: Fit | None) -> Evaluation | None:
    """Without validation examples, the predictions of any cross-validation stand in for them."""
    evaluation = fit.out_of_fold if fit else None
    if run.data.valid:
        predictor = Predictor(run.model, run.task.tokenizer)
        evaluation = evaluate(
            predictor, run.data.valid, unscored=run.task.unscored_types, groups=run.data.validation_groups
        )
    if evaluation and run.data.train:
        evaluation.scores.update(_baselines(run) | _unseen_f1(run, evaluation))
    return evaluation


def _test(run: TaskRun, folder: Path) -> Evaluation | None:
    """Write any test file's predictions in its own format and, if it has labels, their scores."""
    file = run.data.files.get("test")
    if file is None:
        return None
    unscored = unmentioned_types(run.task, file)
    evaluation = evaluate(
        Predictor(run.model, run.task.tokenizer), file.examples, file.has_labels, unscored, file.groups
    )
    path = (folder / TEST_PREDICTIONS).with_suffix(run.task.output_suffix(file))
    run.task.write(path, file, evaluation.predictions)
    if not file.has_labels:
        return None
    write_json(folder / "test_results.json", evaluation.named_scores("test"))
    return evaluation


def _splits(run: TaskRun) -> list[tuple[list, list]]:
    """The examples that were trained on, each time with those that were then scored."""
    train = run.data.train
    if run.data.valid:
        return [(train, run.data.valid)]
    return [([train[i] for i in fold.train], [train[i] for i in fold.held_out]) for fold in run.data.folds]


def _baselines(run: TaskRun) -> dict[str, float]:
    if not isinstance(run.task, Classification):
        return {}
    return baseline_scores(run.task, _splits(run))


def _unseen_f1(run: TaskRun, evaluation: Evaluation) -> dict[str, float]:
    """Of the entities that no training example has, in any case. It says more about new text than the whole F1 does."""
    if not (isinstance(run.task, Tagging) and "f1" in evaluation.scores):
        return {}

    def name_of(examples: list[TaggedSentence], place: Any) -> str:
        number, first, last = place
        return " ".join(examples[number].words[first : last + 1]).lower()

    seen = []  # for each scored example
    for train, scored in _splits(run):
        seen += [{name_of(train, place) for place in entities_of([tags for _, tags in train])}] * len(scored)

    def unseen(entities: Any) -> set[Hashable]:
        return {(at, label) for at, label in entities.items() if name_of(evaluation.examples, at) not in seen[at[0]]}

    if not unseen(evaluation.gold):
        return {}
    return {"unseen_f1": precision_recall_f1(unseen(evaluation.predicted), unseen(evaluation.gold))["f1"]}


def write_card(folder: Path, run: TaskRun, outcome: Outcome, fit: Fit, state: TrainerState) -> None:
    """With its plots, if the model was validated."""
    criterion = Criterion.of(run.training)
    plots = []
    if fit.out_of_fold or fit.step in dict(criterion.history(state)):
        plots = draw_plots(folder, state, criterion, fit.step, outcome.evaluations["validation"])
    card = task_card(run, outcome.evaluations, f"{fit.description}.", plots)
    (folder / CARD).write_text(card, encoding="utf-8", errors="replace")
