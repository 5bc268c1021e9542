"""One update of the weights, on any number of processes. The host waits for the device once in it."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from ..kernel import kernel_has_bfloat16, kernel_in_bfloat16
from ..model.configuration_elmo import ElmoConfig
from ..model.elmo_encoder import ElmoState
from ..model.elmo_transfers import to_device
from ..model.modeling_elmo_bilm import ElmoForLanguageModeling
from ..model.tokenization_elmo import ElmoTokenizer
from ..signals import DeferredSignals
from .distillation import LANGUAGE_MODEL_WEIGHT, DistillationHeads
from .dropout import draw_dropout
from .muon import Muon
from .recipe import Recipe
from .sampled_softmax import SampledSoftmax
from .steps import Step
from .windows import Window


class Losses(NamedTuple):
    loss: float  # the language model's, as the mean of a prediction
    teacher_loss: float


class Learner:
    """
    Args:
        heads: For a run with a teacher.
    """

    def __init__(
        self,
        model: ElmoForLanguageModeling,
        tokenizer: ElmoTokenizer,
        recipe: Recipe,
        accelerator: Accelerator,
        heads: DistillationHeads | None = None,
        draw_dropout: Callable[[Step, ElmoConfig, int, torch.device], Tensor] = draw_dropout,
    ) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.recipe = recipe
        self.accelerator = accelerator
        self.heads = heads
        self._draw_dropout = draw_dropout
        nn.ModuleList(filter(None, [model, heads])).train().to(accelerator.device)
        self._dense_weights = [*model.elmo.parameters(), *(heads.parameters() if heads else ())]
        self.scaler = accelerator.scaler or torch.amp.GradScaler("cpu", enabled=False)
        self.optimizers = _optimizers(model, self._dense_weights, recipe)
        # Autocast would turn the compiled kernel off, so that does its own rounding where it can.
        is_bfloat16_on_cpu = accelerator.device.type == "cpu" and accelerator.mixed_precision == "bf16"
        self.kernel_rounds = is_bfloat16_on_cpu and kernel_has_bfloat16()

    def learn(
        self, step: Step, learning_rate: float, softmax_only: bool = False, signals: DeferredSignals | None = None
    ) -> Losses | None:
        """Update the weights, unless the loss or its gradient is not finite.

        They are also left as they were if any process has got a signal before the update, and then None is returned.
        """
        signals = signals or DeferredSignals()
        optimizers = self.optimizers[-1:] if softmax_only else self.optimizers
        for weight in self._dense_weights:
            weight.requires_grad_(not softmax_only)
        softmax = SampledSoftmax(self.model.softmax, step.candidates)
        weights = [softmax.weight, softmax.bias, *([] if softmax_only else self._dense_weights)]

        totals = torch.zeros(len(Losses._fields), device=self.accelerator.device)
        with kernel_in_bfloat16(self.kernel_rounds):
            signals.unless_signalled(lambda: self._back_propagate(step, softmax, not softmax_only, totals))
        signalled = totals.new_full((1,), signals.received)
        gradients = _gradients_of(weights)
        self._sum_over_processes([*gradients, totals, signalled])
        gradients[:2] = softmax.hand_over_gradients()
        for optimizer in optimizers:
            self.scaler.unscale_(optimizer)

        norm = nn.utils.get_total_norm(gradients)
        total, teacher_loss, any_signal, gradient_norm = torch.cat([totals, signalled, norm[None]]).tolist()
        losses = Losses(total / (2 * step.predictions), teacher_loss)
        if not any_signal:
            if math.isfinite(total + gradient_norm):
                self._update(optimizers, gradients, gradient_norm, learning_rate)
            elif not self.scaler.is_enabled():  # which would try again with a smaller scale
                losses = losses._replace(loss=math.nan)
            self.scaler.update()
        for weight in (*self._dense_weights, self.model.softmax.weight, self.model.softmax.bias):
            weight.grad = None
        return None if any_signal else losses

    def _back_propagate(self, step: Step, softmax: SampledSoftmax, distils: bool, totals: Tensor) -> None:
        """Add this process's share to the gradients, and to the totals of the two losses."""
        config = self.model.config
        kept = None
        if config.lm_dropout:
            kept = self._draw_dropout(step, config, self.recipe.seed, self.accelerator.device)
        weight = (LANGUAGE_MODEL_WEIGHT if self.heads else 1) / step.predictions

        for windows, teacher_targets in step.micro_batches:
            state = None
            for window in windows:
                with nullcontext() if self.kernel_rounds else self.accelerator.autocast():
                    total, layers, state = self._read(window, state, kept, softmax)
                    teacher_loss = total.new_zeros(())
                    if self.heads and distils:
                        teacher_loss = self.heads(layers, teacher_targets)
                self.scaler.scale((weight * total + teacher_loss) * self.recipe.loss_scale).backward()
                totals += torch.stack([total, teacher_loss]).detach()

    def _read(
        self, window: Window, state: ElmoState | None, kept: Tensor | None, softmax: SampledSoftmax
    ) -> tuple[Tensor, list[Tensor], ElmoState]:
        """The summed loss of a window, its layers, and the state for the next, through which no gradient flows."""
        device = self.accelerator.device
        if state is not None:
            state = ElmoState(*(part[:, :, : len(window.lengths)] for part in state))
        masks = None
        if kept is not None:
            masks = kept.index_select(0, to_device(window.steps, device)).permute(1, 2, 0, 3)
            masks = masks / (1 - self.model.config.lm_dropout)

        words = self.model.elmo.token_encoder(window.char_ids, window.word_ids)
        layers, state = self.model.elmo.encoder(words, to_device(window.inputs, device), window.lengths, state, masks)
        contexts = torch.stack(layers[-1].chunk(2, dim=1))  # (2, N, P)
        if masks is not None:
            contexts = contexts * masks[-1]
        total = softmax.loss(contexts.flatten(0, 1), to_device(window.targets.flatten(), device))
        return total, layers, state.detach()

    def _sum_over_processes(self, tensors: list[Tensor]) -> None:
        """One exchange a step, however many windows and sentences each process had, even none."""
        if self.accelerator.num_processes > 1:
            sums = self.accelerator.reduce(torch.cat([tensor.flatten() for tensor in tensors]), "sum")
            for tensor, total in zip(tensors, sums.split([tensor.numel() for tensor in tensors]), strict=True):
                tensor.copy_(total.view(tensor.shape))

    def _update(
        self, optimizers: list[torch.optim.Optimizer], gradients: list[Tensor], norm: float, learning_rate: float
    ) -> None:
        if norm > self.recipe.max_grad_norm:
            for gradient in gradients:
                gradient.mul_(self.recipe.max_grad_norm / norm)
        with torch.sparse.check_sparse_tensor_invariants(False):
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = learning_rate
                optimizer.step()

    def state_dict(self) -> dict[str, Any]:
        return {
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "scaler": self.scaler.state_dict(),
            "heads": self.heads.state_dict() if self.heads else {},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        if self.heads:
            self.heads.load_state_dict(state["heads"])


def _gradients_of(weights: list[Tensor]) -> list[Tensor]:
    """With zeros for a weight that got none."""
    gradients = []
    for weight in weights:
        if weight.grad is None:
            weight.grad = torch.zeros_like(weight)
        gradients.append(weight.grad)
    return gradients


def _optimizers(
    model: ElmoForLanguageModeling, dense: list[nn.Parameter], recipe: Recipe
) -> list[torch.optim.Optimizer]:
    """The softmax's comes last. It touches only the rows that a step used."""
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
