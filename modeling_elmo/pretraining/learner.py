"""One update of the weights, from one batch, on any number of processes.

Every process sees the whole batch and takes its share. All randomness is derived from the seed, the
step and a sentence's place in the batch. So the update depends neither on how the batch is shared
out, nor on any random state that a checkpoint would have to save.
"""

import math
from contextlib import nullcontext
from random import Random
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from ..inference.windows import NoisyWord, Window, Word, windows
from ..kernel import kernel_has_bfloat16, kernel_in_bfloat16
from ..model.elmo_encoder import ElmoState
from ..model.elmo_ids import BOS_ID, EOS_ID
from ..model.modeling_elmo_bilm import ElmoForLanguageModeling
from ..model.tokenization_elmo import ElmoTokenizer
from ..signals import DeferredSignals
from ..text.batching import by_budget
from ..text.noise import with_typos
from .corpus import Batch
from .muon import Muon
from .recipe import Recipe
from .sampled_softmax import SampledSoftmax, Sampler


class Learner:
    def __init__(
        self,
        model: ElmoForLanguageModeling,
        tokenizer: ElmoTokenizer,
        counts: Tensor,
        recipe: Recipe,
        accelerator: Accelerator,
    ) -> None:
        nn.Module.to(model.train(), accelerator.device)
        self.model = model
        self.tokenizer = tokenizer
        self.recipe = recipe
        self.accelerator = accelerator
        self.sampler = Sampler(counts, recipe.negatives)
        self.scaler = accelerator.scaler or torch.amp.GradScaler("cpu", enabled=False)
        self.optimizers = _optimizers(model, recipe)
        # Autocast would turn the compiled kernel off, so that does its own rounding where it can.
        is_bfloat16_on_cpu = accelerator.device.type == "cpu" and accelerator.mixed_precision == "bf16"
        self.kernel_rounds = is_bfloat16_on_cpu and kernel_has_bfloat16()

    def step(
        self,
        batch: Batch,
        step: int,
        learning_rate: float,
        softmax_only: bool = False,
        signals: DeferredSignals | None = None,
    ) -> float | None:
        """Learn from sentences that come longest first. Returns the mean loss of a prediction.

        If that is not finite, the weights are left as they were. So they are if any process has got a signal before the
        update, and then None is returned.
        """
        signals = signals or DeferredSignals()
        self.model.elmo.requires_grad_(not softmax_only)
        distinct = {word for words in batch for word in words}
        targets = torch.tensor([BOS_ID, EOS_ID, *self.tokenizer.convert_words_to_ids(distinct)])
        softmax = SampledSoftmax(self.model.softmax, targets, *self.sampler.draw(self._generator("cpu", step)))
        predictions = sum(len(words) + 1 for words in batch)  # in each direction

        loss = torch.zeros(1, device=self.accelerator.device)
        with kernel_in_bfloat16(self.kernel_rounds):
            signals.unless_signalled(lambda: self._back_propagate(batch, step, softmax, predictions, loss))
        signalled = torch.full_like(loss, signals.received)
        trained = [weight for weight in self.model.elmo.parameters() if weight.requires_grad]
        self._sum_over_processes([*trained, softmax.weight, softmax.bias], [loss, signalled])
        if signalled.item():
            self.model.zero_grad()
            return None

        softmax.hand_over_gradients()
        mean_loss = loss.item() / (2 * predictions)
        optimizers = self.optimizers[-1:] if softmax_only else self.optimizers
        if math.isfinite(mean_loss) and not self._update(optimizers, learning_rate):
            mean_loss = math.nan
        self.model.zero_grad()
        return mean_loss

    def _back_propagate(self, batch: Batch, step: int, softmax: SampledSoftmax, predictions: int, loss: Tensor) -> None:
        """Add this process's share to the gradients, and to `loss`."""
        share = range(self.accelerator.process_index, len(batch), self.accelerator.num_processes)
        for rows in by_budget(share, self.recipe.micro_batch_words, lambda row: len(batch[row]) + 1):
            generators = [self._generator(self.accelerator.device, step, row + 1) for row in rows]
            state = None
            for window in windows(
                [self._as_read(batch[row], step, row) for row in rows], self.tokenizer, self.recipe.window
            ):
                with nullcontext() if self.kernel_rounds else self.accelerator.autocast():
                    total, state = self._read(window, state, generators, softmax)
                self.scaler.scale(total * (self.recipe.loss_scale / predictions)).backward()
                loss += total.detach()

    def _as_read(self, words: list[str], step: int, row: int) -> list[Word]:
        """Some sentences lose their case or get typos. So the model learns to see the true words in such text."""
        recipe = self.recipe
        random = Random(f"{recipe.seed} {step} {row}")
        read = with_typos(words, random) if random.random() < recipe.misspelt_share else words
        draw = random.random()
        if draw < recipe.lower_case_share + recipe.upper_case_share:
            read = list(map(str.lower if draw < recipe.lower_case_share else str.upper, read))
        return [
            word if spelling == word else NoisyWord(spelling, word) for spelling, word in zip(read, words, strict=True)
        ]

    def _read(
        self, window: Window, state: ElmoState | None, generators: list[torch.Generator], softmax: SampledSoftmax
    ) -> tuple[Tensor, ElmoState]:
        """The summed loss of a window, and the state for the next, through which no gradient flows."""
        char_ids, word_ids, inputs, targets = (tensor.to(self.accelerator.device) for tensor in window[:4])
        if state is not None:
            state = ElmoState(*(part[:, :, : len(window.lengths)] for part in state))
        masks = self._dropout_masks(window.lengths, generators)
        words = self.model.elmo.token_encoder(char_ids, word_ids)
        layers, state = self.model.elmo.encoder(words, inputs, window.lengths, state, masks)
        contexts = torch.stack(layers[-1].chunk(2, dim=1))  # (2, N, P)
        if masks is not None:
            contexts = contexts * masks[-1]
        return softmax.loss(contexts.flatten(0, 1), targets.flatten()), state.detach()

    def _dropout_masks(self, lengths: Tensor, generators: list[torch.Generator]) -> Tensor | None:
        """(L + 1, 2, N, P): for each LSTM's input, and for the top output."""
        config = self.model.config
        if not config.lm_dropout:
            return None
        shape = (config.num_hidden_layers + 1, 2, config.projection_size)
        noise = torch.empty(int(lengths.sum()), *shape, device=self.accelerator.device)
        for rows, generator in zip(noise.split(lengths.tolist()), generators, strict=False):
            rows.uniform_(generator=generator)
        return noise.ge_(config.lm_dropout).div_(1 - config.lm_dropout).permute(1, 2, 0, 3)

    def _generator(self, device: torch.device | str, *key: int) -> torch.Generator:
        seed = np.random.SeedSequence([self.recipe.seed, *key]).generate_state(1)[0]
        return torch.Generator(device).manual_seed(int(seed))

    def _sum_over_processes(self, weights: list[Tensor], others: list[Tensor]) -> None:
        """One exchange a step, however many windows and sentences each process had, even none."""
        tensors = list(others)
        for weight in weights:
            if weight.grad is None:
                weight.grad = torch.zeros_like(weight)
            tensors.append(weight.grad)
        if self.accelerator.num_processes > 1:
            sums = self.accelerator.reduce(torch.cat([tensor.flatten() for tensor in tensors]), "sum")
            for tensor, total in zip(tensors, sums.split([tensor.numel() for tensor in tensors]), strict=True):
                tensor.copy_(total.view(tensor.shape))

    def _update(self, optimizers: list[torch.optim.Optimizer], learning_rate: float) -> bool:
        """Clip and apply the gradients. False if they are not finite, and no float16 scaler is there to retry."""
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate
            self.scaler.unscale_(optimizer)
        gradients = [weight.grad for weight in self.model.parameters() if weight.grad is not None]
        values = [gradient.values() if gradient.is_sparse else gradient for gradient in gradients]
        norm = float(nn.utils.get_total_norm(values))
        if not math.isfinite(norm) and not self.scaler.is_enabled():
            return False
        if norm > self.recipe.max_grad_norm:
            for value in values:
                value.mul_(self.recipe.max_grad_norm / norm)
        with torch.sparse.check_sparse_tensor_invariants(False):
            for optimizer in optimizers:
                self.scaler.step(optimizer)
        self.scaler.update()
        return True

    def state_dict(self) -> dict[str, Any]:
        return {
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "scaler": self.scaler.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])


def _optimizers(model: ElmoForLanguageModeling, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """The softmax's comes last. It touches only the rows that a step used."""
    dense = list(model.elmo.parameters())
    sparse = list(model.softmax.parameters())
    if recipe.optimizer == "adagrad":
        return [torch.optim.Adagrad(group, initial_accumulator_value=1.0) for group in (dense, sparse)]
    optimizers: list[torch.optim.Optimizer] = []
    if recipe.optimizer == "muon":
        matrices = [module.weight for module in model.elmo.modules() if isinstance(module, nn.Linear)]
        dense = [weight for weight in dense if all(weight is not matrix for matrix in matrices)]
        optimizers.append(Muon(matrices, recipe.weight_decay))
    adam = torch.optim.AdamW(dense, weight_decay=recipe.weight_decay, fused=True)
    return [*optimizers, adam, torch.optim.SparseAdam(sparse)]
