"""`Embedder`'s two operations in torch: for a GPU, for half precision, and where there is no compiled kernel."""

import numpy as np
import torch

from ..engine.bilm import EngineBilm
from ..loading.classes import is_a, own_tokenizer, private_copy
from ..loading.folders import load
from ..loading.locations import Location
from ..loading.pairing import check_tokenizer
from ..model.elmo_encoder import ElmoState
from ..model.elmo_ids import BOS_ID, EOS_ID
from ..model.elmo_transfers import to_device
from ..model.modeling_elmo_bilm import ElmoModel, ElmoPreTrainedModel, known_ids
from ..model.tokenization_elmo import ElmoTokenizer
from .base_embedder import READ_AHEAD_WORDS
from .devices import Device, check_precision, suits_engine
from .torch_devices import choose_device, dtype_of, weights_for_engine, without_autocast


def bilm_backend(
    model: ElmoPreTrainedModel, tokenizer: ElmoTokenizer, device: Device, precision: str
) -> "EngineBilm | TorchBilm":
    """For a private copy of a model's biLM."""
    if not is_a(getattr(model, "base_model", None), ElmoModel):
        raise TypeError(f"Embedder needs an ELMo model, but got a {type(model).__name__}.")
    check_precision(precision, device)
    check_tokenizer(model.base_model, tokenizer)
    return _backend(private_copy(model.base_model), own_tokenizer(tokenizer), device, precision)


def load_bilm_backend(location: Location, device: Device, precision: str) -> "EngineBilm | TorchBilm":
    return _backend(*load(ElmoModel, location), device, precision)


def _backend(bilm: ElmoModel, tokenizer: ElmoTokenizer, device: Device, precision: str) -> "EngineBilm | TorchBilm":
    if suits_engine(bilm.config, device, precision) and (weights := weights_for_engine(bilm)):
        return EngineBilm(bilm.config, tokenizer, weights, precision)
    return TorchBilm(bilm.eval().requires_grad_(False).to(choose_device(device), dtype_of(precision)), tokenizer)


class TorchBilm:
    """Has the methods of `EngineBilm`."""

    @torch.inference_mode()
    def __init__(self, bilm: ElmoModel, tokenizer: ElmoTokenizer) -> None:
        self._bilm = bilm
        self._device = bilm.device
        self._dtype = bilm.dtype
        self.config = bilm.config
        self.tokenizer = tokenizer
        self.batch_words = EngineBilm.batch_words if self._device.type == "cpu" else READ_AHEAD_WORDS
        ids = self._tensor([BOS_ID, EOS_ID])
        char_ids = self._tensor(tokenizer.character_encoder.boundaries)
        with without_autocast(self._device):
            self._start = bilm.encoder(bilm.token_encoder(char_ids, ids), ids[:, None], torch.tensor([1]))[1]

    def _tensor(self, values: np.ndarray | list[int]) -> torch.Tensor:
        return to_device(torch.as_tensor(values), self._device)

    @torch.inference_mode()
    def encode(self, words: list[str]) -> np.ndarray:
        word_ids = None
        if self.config.word_embedding_size:
            word_ids = known_ids(self.config, torch.tensor(self.tokenizer.convert_words_to_ids(words)))
        with without_autocast(self._device):
            vectors = self._bilm.token_encoder(torch.from_numpy(self.tokenizer.character_encoder(words)), word_ids)
        return vectors.float().cpu().numpy()

    @torch.inference_mode()
    def read(
        self,
        vectors: np.ndarray,
        index: np.ndarray,
        lengths: np.ndarray,
        weights: list[float] | None,
        state: ElmoState | None = None,
    ) -> tuple[np.ndarray, ElmoState]:
        words = self._tensor(vectors).to(self._dtype)
        with without_autocast(self._device):
            layers, last = self._bilm.encoder(
                words, self._tensor(index), torch.from_numpy(lengths), state or self._start
            )
        if weights is None:
            return torch.stack(layers).float().cpu().numpy(), last
        mixed = torch.zeros_like(layers[0], dtype=torch.float32)
        for weight, layer in zip(weights, layers, strict=True):
            if weight:
                mixed.add_(layer, alpha=weight)
        return mixed.cpu().numpy(), last
