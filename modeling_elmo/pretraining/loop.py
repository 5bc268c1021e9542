"""The training loop."""

import logging
import math
import signal
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import NoReturn

from ..errors import ElmoError
from ..formats.corpora import TextSources
from ..inference.scorer import Perplexity, Scorer
from ..progress import progress_bar
from ..signals import DeferredSignals
from ..text.batching import prefetched
from . import checkpoints
from .checkpoints import Progress
from .corpus import Corpus, Position
from .learner import Learner, Losses
from .report import Metrics
from .sources import by_reading
from .starting_point import word_counts
from .steps import Step, StepPlanner
from .teacher_outputs import TeacherOutputs

logger = logging.getLogger(__name__)


@dataclass
class Loop:
    learner: Learner
    corpus: Corpus
    teachers: TeacherOutputs
    valid: TextSources | None
    progress: Progress
    metrics: Metrics
    folder: Path

    def run(self) -> None:
        """Train to the end of the recipe. SIGTERM or Ctrl-C drops the step in hand, saves those before, and exits."""
        recipe = self.learner.recipe
        progress = self.progress
        is_main = self.learner.accelerator.is_main_process
        recent: list[Losses] = []
        logged = (progress.tokens, progress.seconds)
        bar = progress_bar("Training", "%", show=is_main, total=100, initial=100 * self.done(), bar_format=_BAR)
        saved_step = progress.step
        saved_at = time.monotonic()
        with bar, DeferredSignals() as signals, closing(prefetched(self._steps())) as steps:
            while self.done() < 1:
                began = time.perf_counter()
                step, position = next(steps)
                rate = self.learning_rate()
                softmax_only = progress.has_new_softmax and self.done() < recipe.softmax_only_share
                losses = self.learner.learn(step, rate, softmax_only, signals)
                if losses is None:
                    self._stop(signals.received or signal.SIGTERM, is_saved=saved_step == progress.step)
                recent.append(losses)
                if not math.isfinite(losses.loss):
                    raise ElmoError(
                        f"The loss or its gradient is not finite at step {progress.step + 1}. Any checkpoints in "
                        f"{self.folder} are sound: start a run --from the last one, with a lower learning_rate."
                    )
                progress.step = progress.step + 1
                progress.position = position
                progress.tokens += step.predictions
                progress.seconds += time.perf_counter() - began

                is_last = self.done() >= 1
                loss, teacher_loss = map(fmean, zip(*recent, strict=True))
                speed = (progress.tokens - logged[0]) / (progress.seconds - logged[1])
                bar.set_postfix_str(f"step {progress.step}, loss {loss:.3f}, {speed:,.0f} words/s", refresh=False)
                bar.update(min(100, 100 * self.done()) - bar.n)
                if progress.step % recipe.log_steps == 0 or is_last:
                    of_teacher = {"teacher_loss": teacher_loss} if recipe.has_teacher else {}
                    self.metrics.log(progress.step, loss=loss, **of_teacher, learning_rate=rate, words_per_second=speed)
                    recent = []
                    logged = (progress.tokens, progress.seconds)
                if progress.step % recipe.eval_steps == 0 and not is_last:
                    signals.unless_signalled(lambda: self.validate(recipe.eval_sentences))
                is_due = recipe.save_minutes and time.monotonic() - saved_at >= 60 * recipe.save_minutes
                if is_main and (progress.step % recipe.save_steps == 0 or is_due or is_last):
                    checkpoints.write(self.folder, self.learner, progress)
                    saved_step = progress.step
                    saved_at = time.monotonic()
                    self.metrics.plot()
        if signals.received:  # during the last update
            self._stop(signals.received, is_saved=True, together=False)

    def _steps(self) -> Iterator[tuple[Step, Position]]:
        """Each with the position after it."""
        learner = self.learner
        accelerator = learner.accelerator
        counts = word_counts(self.corpus, learner.tokenizer, learner.model.config.vocab_size)
        planner = StepPlanner(
            learner.tokenizer, counts, learner.recipe, accelerator.process_index, accelerator.num_processes
        )
        batches = self.corpus.batches(learner.recipe, self.progress.position, self.teachers)
        numbered = enumerate(batches, self.progress.step)
        return ((planner.plan(batch, number), position) for number, (batch, position) in numbered)

    def _stop(self, number: int, is_saved: bool, together: bool = True) -> NoReturn:
        if self.learner.accelerator.is_main_process and not is_saved:
            checkpoints.write(self.folder, self.learner, self.progress)
        if self.progress.step:
            logger.info(f"Stopped, and saved step {self.progress.step}. Add --resume to go on.")
        if together:  # a launcher starts its countdown to SIGKILL when the first process exits
            self.learner.accelerator.wait_for_everyone()
        raise SystemExit(128 + number)

    def done(self) -> float:
        """The share of the run that is behind it."""
        recipe = self.learner.recipe
        if recipe.max_steps:
            return self.progress.step / recipe.max_steps
        return self.progress.tokens / (recipe.epochs * self.corpus.epoch_predictions)

    def learning_rate(self) -> float:
        """A linear warm-up, a plateau, and a linear decay to zero."""
        recipe = self.learner.recipe
        if recipe.optimizer == "adagrad":
            default = 0.2
        elif self.progress.started_from:
            default = 1e-3
        else:
            default = 4e-3
        rising = (self.progress.step + 1) / recipe.warmup_steps if recipe.warmup_steps else 1
        falling = (1 - self.done()) / recipe.decay_share if recipe.decay_share else 1
        return (recipe.learning_rate or default) * min(1, rising, falling)

    def validate(self, max_sentences: int | None = None) -> Perplexity | None:
        if self.valid is None or not self.learner.accelerator.is_main_process:
            return None
        recipe = self.learner.recipe
        tokenizer = self.learner.tokenizer
        parts = by_reading(self.valid, recipe.sources, recipe.pretokenized)
        sentences = (words for reading, part in parts for words in reading.sentences(part, tokenizer))
        score = Scorer(self.learner.model, tokenizer).perplexity(islice(sentences, max_sentences))
        self.metrics.log(self.progress.step, forward=score.forward, backward=score.backward, tokens=score.tokens)
        logger.info(f"Step {self.progress.step}: perplexity {score.forward:.1f} forward, {score.backward:.1f} backward")
        return score


_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
