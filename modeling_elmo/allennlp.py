"""AllenNLP's `Elmo`, `ElmoEmbedder` and `batch_to_ids`, so that a program moves over by changing its import.

No state is kept between calls. docs/migrating.md lists the other differences.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .conversion import allennlp_archive
from .conversion.download import BASE_URL, PUBLISHED, local_copy
from .conversion.exporting import ALLENNLP_WIDTH, why_not_for_allennlp
from .conversion.finding import Choices
from .conversion.recognition import read_checkpoint
from .conversion.tensors import as_arrays
from .errors import ElmoError
from .files.hdf5 import add_sentence_index, create_hdf5
from .files.reading import StrPath
from .files.writing import write_whole
from .model.characters import PADDING, CharacterEncoder
from .model.modeling_bilm import ElmoModel
from .model.packing import pad
from .model.scalar_mix import ScalarMix
from .model.tokenization_elmo import BOS, EOS
from .text.batching import by_budget

__all__ = ["Elmo", "ElmoEmbedder", "batch_to_ids"]

_ORIGINAL = f"{BASE_URL}/{PUBLISHED['original']}/elmo_{PUBLISHED['original']}"
_CHARACTERS = CharacterEncoder(ALLENNLP_WIDTH)
_OUTPUT_FORMATS = {"all": lambda x: x, "top": lambda x: x[-1], "average": lambda x: x.mean(0)}


def batch_to_ids(batch: Sequence[Sequence[str]]) -> Tensor:
    """(B, T, 50) from lists of words. As in AllenNLP, the words "<S>" and "</S>" are the markers."""
    if any(isinstance(sentence, str) for sentence in batch):
        raise TypeError("Each sentence must be a list of words, as in batch_to_ids([['A', 'sentence', '.']]).")
    words, lengths = [word for sentence in batch for word in sentence], list(map(len, batch))
    ids = _CHARACTERS(words)
    for marker, spelling in zip((BOS, EOS), _CHARACTERS.boundaries, strict=True):
        ids[[i for i, word in enumerate(words) if word == marker]] = spelling
    return pad(torch.from_numpy(ids), torch.arange(max(lengths, default=0)) < torch.tensor(lengths)[:, None])


class _BiLm(nn.Module):
    """An `ElmoModel` in the place of AllenNLP's `_ElmoBiLm`, which adds the boundaries itself."""

    def __init__(self, model: ElmoModel) -> None:
        super().__init__()
        if reason := why_not_for_allennlp(model.config):
            raise ElmoError(f"AllenNLP's interface doesn't suit this model: {reason}. Use AutoModel or Embedder.")
        self.model, self.num_layers = model, model.config.num_hidden_layers + 1

    @classmethod
    def of_files(cls, options_file: StrPath, weight_file: StrPath) -> Self:
        choices = Choices(options=local_copy(options_file), without_softmax=True)
        return cls(read_checkpoint(local_copy(weight_file), choices).build()[0])

    def forward(self, inputs: Tensor) -> dict[str, Any]:
        opening, closing = torch.from_numpy(_CHARACTERS.boundaries).to(inputs)
        lengths, char_ids = (inputs != PADDING).any(2).sum(1), F.pad(inputs, (0, 0, 1, 1))
        char_ids[:, 0], char_ids[torch.arange(len(inputs)), lengths + 1] = opening, closing
        layers = self.model(char_ids=char_ids, output_hidden_states=True, return_dict=True).hidden_states
        return {"activations": list(layers), "mask": char_ids[:, :, 0] != PADDING}

    @property
    def _elmo_lstm(self) -> Self:
        return self

    def reset_states(self) -> None:
        """Programs call `elmo._elmo_lstm._elmo_lstm.reset_states()` to get what every call gives here."""

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        if prefix + allennlp_archive.CHARACTERS in state_dict:  # saved under AllenNLP
            theirs = {name: state_dict.pop(name) for name in list(state_dict) if name.startswith(prefix)}
            arrays = as_arrays({name.removeprefix(prefix): tensor for name, tensor in theirs.items()})
            tensors = allennlp_archive.tensors_under("", arrays, Path("The state dict"))
            ours = dict(self.model.named_buffers()) | allennlp_archive.bilm_weights(tensors, self.model.config)
            state_dict.update({f"{prefix}model.{name}": tensor for name, tensor in ours.items()})
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


class _Mix(ScalarMix):
    @property
    def scalar_parameters(self) -> list[Tensor]:
        return list(self.weights.split(1))

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        names = [f"{prefix}scalar_parameters.{j}" for j in range(len(self.weights))]
        if all(name in state_dict for name in names):  # saved under AllenNLP
            state_dict[f"{prefix}weights"] = torch.cat([state_dict.pop(name) for name in names])
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


class Elmo(nn.Module):
    """`allennlp.modules.elmo.Elmo`. The files may be paths or URLs, and `module` may be an `ElmoModel`."""

    def __init__(
        self,
        options_file: StrPath | None,
        weight_file: StrPath | None,
        num_output_representations: int,
        requires_grad: bool = False,
        do_layer_norm: bool = False,
        dropout: float = 0.5,
        vocab_to_cache: Sequence[str] | None = None,
        keep_sentence_boundaries: bool = False,
        scalar_mix_parameters: Sequence[float] | None = None,
        module: nn.Module | None = None,
    ) -> None:
        super().__init__()
        if module is None and options_file and weight_file:
            module = _BiLm.of_files(options_file, weight_file).requires_grad_(requires_grad)
        elif module is None or options_file or weight_file:
            raise ElmoError("Give either options_file and weight_file, or a module and None for both files.")
        self._elmo_lstm: Any = _BiLm(module) if isinstance(module, ElmoModel) else module
        self._do_layer_norm, self._keep_sentence_boundaries = do_layer_norm, keep_sentence_boundaries
        self._spellings = None if vocab_to_cache is None else batch_to_ids([vocab_to_cache])[0]

        layers: Any = self._elmo_lstm.num_layers
        if scalar_mix_parameters is not None and len(scalar_mix_parameters) != layers:
            raise ElmoError(f"scalar_mix_parameters must have {layers} numbers, one for each layer.")
        for k in range(num_output_representations):
            mix = _Mix(layers, dropout=dropout)
            if scalar_mix_parameters is not None:
                mix.requires_grad_(False).weights.copy_(torch.tensor(scalar_mix_parameters))
            self.add_module(f"scalar_mix_{k}", mix)

    @property
    def _scalar_mixes(self) -> list[_Mix]:
        return [child for child in self.children() if isinstance(child, _Mix)]

    def get_output_dim(self) -> int:
        return self._elmo_lstm.model.config.hidden_size

    def forward(self, inputs: Tensor, word_inputs: Tensor | None = None) -> dict[str, Any]:
        """From (..., T, 50): "elmo_representations", a list of (..., T, 2P), and "mask", (..., T).

        With `vocab_to_cache`, the (..., T) ids of `word_inputs` are read in place of `inputs`, and 0 is padding.
        """
        if word_inputs is not None and self._spellings is not None:
            inputs = self._spellings.to(word_inputs.device)[word_inputs] * (word_inputs != 0)[..., None]
        output = self._elmo_lstm(inputs.flatten(0, -3))
        layers, mask = output["activations"], output["mask"]
        if self._do_layer_norm:  # AllenNLP's: one mean and one variance for the whole batch
            layers = [(x - x[mask].mean()) / (x[mask].var(correction=0) + 1e-13).sqrt() for x in layers]
        if not self._keep_sentence_boundaries:
            layers, mask = _without_boundaries(layers, mask)
        return {
            "elmo_representations": [mix(layers).unflatten(0, inputs.shape[:-2]) for mix in self._scalar_mixes],
            "mask": mask.unflatten(0, inputs.shape[:-2]),
        }


def _without_boundaries(layers: list[Tensor], mask: Tensor) -> tuple[list[Tensor], Tensor]:
    return [layer[:, 1:-1] * mask[:, 2:, None] for layer in layers], mask[:, 2:]


class ElmoEmbedder:
    """`allennlp.commands.elmo.ElmoEmbedder`. `modeling_elmo.Embedder` does the same job faster."""

    def __init__(
        self,
        options_file: StrPath = f"{_ORIGINAL}_options.json",
        weight_file: StrPath = f"{_ORIGINAL}_weights.hdf5",
        cuda_device: int = -1,
    ) -> None:
        self.elmo_bilm, self.cuda_device = _BiLm.of_files(options_file, weight_file).requires_grad_(False), cuda_device
        if cuda_device >= 0:
            self.elmo_bilm.cuda(cuda_device)

    def batch_to_embeddings(self, batch: Sequence[Sequence[str]]) -> tuple[Tensor, Tensor]:
        """The (B, L + 1, T, 2P) layers, and their (B, T) mask of ones and zeros."""
        output = self.elmo_bilm(batch_to_ids(batch).to(self.elmo_bilm.model.device))
        layers, mask = _without_boundaries(output["activations"], output["mask"])
        return torch.stack(layers, dim=1), mask.long()

    def embed_sentence(self, sentence: Sequence[str]) -> np.ndarray:
        """(L + 1, T, 2P) from a list of words."""
        return self.embed_batch([sentence])[0]

    def embed_batch(self, batch: Sequence[Sequence[str]]) -> list[np.ndarray]:
        layers = self.batch_to_embeddings(batch)[0].cpu().numpy()
        return [rows[:, : len(words)].copy() for rows, words in zip(layers, batch, strict=True)]

    def embed_sentences(self, sentences: Iterable[Sequence[str]], batch_size: int = 64) -> Iterator[np.ndarray]:
        for batch in by_budget(sentences, batch_size, lambda _: 1):
            yield from self.embed_batch(batch)

    def embed_file(
        self,
        input_file: IO[str],
        output_file_path: StrPath,
        output_format: str = "all",
        batch_size: int = 64,
        forget_sentences: bool = False,
        use_sentence_keys: bool = False,
    ) -> None:
        """Write an HDF5 dataset for each line of split text, named by its number or by the line itself."""
        if output_format not in _OUTPUT_FORMATS:
            raise ElmoError(f"output_format must be one of {', '.join(_OUTPUT_FORMATS)}, but is {output_format!r}.")
        with input_file:
            lines = [line.strip() for line in input_file]
        keys = lines if use_sentence_keys else list(map(str, range(len(lines))))
        if len(set(keys)) < len(keys) or {"", "."} & set(keys):
            raise ElmoError("use_sentence_keys needs lines that differ, and none that is blank or a lone full stop.")
        with write_whole(output_file_path) as draft, create_hdf5(draft) as file:
            for key, layers in zip(keys, self.embed_sentences(map(str.split, lines), batch_size), strict=True):
                file[key] = _OUTPUT_FORMATS[output_format](layers)
            if not (forget_sentences or use_sentence_keys):
                add_sentence_index(file, json.dumps(dict(zip(lines, keys, strict=True))))
