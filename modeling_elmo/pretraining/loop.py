"""The training loop."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import torch

from ..errors import ElmoError
from ..inference.scorer import Perplexity, Scorer
from ..progress import progress_bar, say
from ..readers.corpora import Text
from . import checkpoints
from .checkpoints import Progress
from .corpus import Corpus, splitter_of
from .learner import Learner
from .report import Metrics


@dataclass
class Loop:
    learner: Learner
    corpus: Corpus
    valid: Text | None
    progress: Progress
    metrics: Metrics
    folder: Path

    def run(self) -> None:
        """Train to the end of the recipe. SIGTERM or Ctrl-C saves a checkpoint, then exits."""
        recipe, progress, is_main = self.learner.recipe, self.progress, self.learner.accelerator.is_main_process
        batches = self.corpus.batches(recipe, progress.position)
        losses, logged = [], (progress.tokens, progress.seconds)
        bar = progress_bar("Training", "%", show=is_main, total=100, initial=100 * self.done(), bar_format=_BAR)
        with bar, _deferred_signals() as received:
            while self.done() < 1:
                began = time.perf_counter()
                batch, position = next(batches)
                rate = self.learning_rate()
                softmax_only = progress.has_new_softmax and self.done() < recipe.softmax_only_share
                losses.append(self.learner.step(batch, progress.step, rate, softmax_only))
                if not math.isfinite(losses[-1]):
                    raise ElmoError(
                        f"The loss or its gradient is not finite at step {progress.step + 1}. Any checkpoints in "
                        f"{self.folder} are sound: start a run --from the last one, with a lower learning_rate."
                    )
                progress.step, progress.position = progress.step + 1, position
                progress.tokens += sum(len(words) + 1 for words in batch)
                progress.seconds += time.perf_counter() - began

                is_last, stop = self.done() >= 1, self._agree(received)
                loss, speed = sum(losses) / len(losses), (progress.tokens - logged[0]) / (progress.seconds - logged[1])
                bar.set_postfix_str(f"step {progress.step}, loss {loss:.3f}, {speed:,.0f} words/s", refresh=False)
                bar.update(min(100, 100 * self.done()) - bar.n)
                if progress.step % recipe.log_steps == 0 or is_last:
                    self.metrics.log(progress.step, loss=loss, learning_rate=rate, words_per_second=speed)
                    losses, logged = [], (progress.tokens, progress.seconds)
                if progress.step % recipe.eval_steps == 0 and not is_last and not stop:
                    self.validate(recipe.eval_sentences)
                if is_main and (progress.step % recipe.save_steps == 0 or is_last or stop):
                    checkpoints.write(self.folder, self.learner, progress)
                    self.metrics.plot()
                if stop:
                    self.learner.accelerator.wait_for_everyone()
                    if is_main:
                        say(f"Stopped, and saved step {progress.step}. Add --resume to go on.")
                    raise SystemExit(128 + stop)

    def done(self) -> float:
        """The share of the run that is behind it."""
        recipe = self.learner.recipe
        if recipe.max_steps:
            return self.progress.step / recipe.max_steps
        return self.progress.tokens / (recipe.epochs * (self.corpus.words + self.corpus.sentences))

    def learning_rate(self) -> float:
        """A linear warm-up, a plateau, and a linear decay to zero."""
        recipe = self.learner.recipe
        default = 0.2 if recipe.optimizer == "adagrad" else 1e-3 if self.progress.started_from else 4e-3
        rising = (self.progress.step + 1) / recipe.warmup_steps if recipe.warmup_steps else 1
        falling = (1 - self.done()) / recipe.decay_share if recipe.decay_share else 1
        return (recipe.learning_rate or default) * min(1, rising, falling)

    def validate(self, most_sentences: int | None = None) -> Perplexity | None:
        if self.valid is None or not self.learner.accelerator.is_main_process:
            return None
        split = splitter_of(self.learner.tokenizer, self.learner.recipe)
        sentences = islice(filter(None, map(split, self.valid.sentences())), most_sentences)
        score = Scorer(self.learner.model, self.learner.tokenizer).perplexity(sentences)
        self.metrics.log(self.progress.step, forward=score.forward, backward=score.backward, tokens=score.tokens)
        say(f"Step {self.progress.step}: perplexity {score.forward:.1f} forward, {score.backward:.1f} backward")
        return score

    def _agree(self, received: list[int]) -> int:
        """The signal that any process has received, or 0, so that all stop at the same step."""
        accelerator = self.learner.accelerator
        mine = max(received, default=0)
        if accelerator.num_processes == 1:
            return mine
        return int(accelerator.gather(torch.tensor([mine], device=accelerator.device)).max())


_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Note SIGINT and SIGTERM, and act on neither. A launcher may well send both."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda number, _: received.append(number)) for number in numbers]
    try:
        yield received
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
