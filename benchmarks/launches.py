"""Count what costs time on a GPU: kernels launched, copies to the device, and waits for it.

    python benchmarks/launches.py [--peer FOLDER]

It needs no GPU, since it runs on the mock device. Each operator that writes memory is one launch, and so is a graph's
replay.
"""

import argparse
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import mock_gpu
import torch
import transformers
from mock_gpu import DEVICE, Mocking
from sample_heads import TOKENIZER
from torch import Tensor

from modeling_elmo import ElmoConfig, ElmoForSequenceClassification, ElmoForTokenClassification, LayerCache
from modeling_elmo.model.elmo_encoder import Encoder
from modeling_elmo.tasks.collation import collate
from modeling_elmo.tasks.features import encode_rows

Run = Callable[[list[int]], Tensor]  # from the sentences' lengths, longest first, to an output

_SIZE = 8
_CELLS = 16
_LAYERS = 2
_ROWS = 4
_SHORT = 16  # what is done once for a batch drops out of the difference between two lengths
_LONG = 48
_BATCH_LENGTHS = range(9, 41)  # of the sentences of a head's step


class Counts(NamedTuple):
    launches: int
    copies: int
    waits: int


def counted(work: Callable[[], object]) -> Counts:
    """Of a second run, since the first captures the graphs."""
    with Mocking():
        work()
        mock_gpu.clear()
        work()
    return Counts(len(mock_gpu.launches), len(mock_gpu.copies), len(mock_gpu.waits))


def ours() -> Run:
    with Mocking():
        encoder = Encoder(ElmoConfig(projection_size=_SIZE, cell_size=_CELLS, num_hidden_layers=_LAYERS)).to(DEVICE)

    def run(lengths: list[int]) -> Tensor:
        words = torch.ones(sum(lengths), _SIZE, device=DEVICE, requires_grad=True)
        return encoder(words, torch.arange(len(words), device=DEVICE), torch.tensor(lengths))[0][-1]

    return run


def allennlps(peer_dir: Path) -> Run:
    sys.path.append(str(peer_dir))
    cell = importlib.import_module("allennlp_peer").module("modules.lstm_cell_with_projection").LstmCellWithProjection
    with Mocking():
        lstms = [cell(_SIZE, _SIZE, _CELLS, i % 2 == 0, 0.0, 3, 3).to(DEVICE) for i in range(2 * _LAYERS)]

    def run(lengths: list[int]) -> Tensor:
        words = torch.ones(len(lengths), lengths[0], _SIZE, device=DEVICE, requires_grad=True)
        return torch.stack([lstm(words, lengths)[0] for lstm in lstms])

    return run


def launches_a_step(run: Run, training: bool) -> float:
    def launches(length: int) -> int:
        def work() -> None:
            with torch.set_grad_enabled(training):
                output = run([length] * _ROWS)
            if training:
                output.sum().backward()

        return counted(work).launches

    return (launches(_LONG) - launches(_SHORT)) / (_LONG - _SHORT) / (2 * _LAYERS)


def training_step(task: str, cache: LayerCache | None = None) -> Counts:
    """The forward and backward pass of `elmo train`'s usual tagger or deep classifier, on a batch that is there."""
    batch = collate(encode_rows(TOKENIZER, [[[f"w{i}" for i in range(length)]] for length in _BATCH_LENGTHS]))
    if task == "tagger":
        model = ElmoForTokenClassification.from_pretrained("ner")
        batch["labels"] = torch.full_like(batch["input_ids"], model.config.label2id["O"])
    else:
        model = ElmoForSequenceClassification.from_pretrained("mini-v3", classifier="bcn")
        batch["labels"] = torch.zeros(len(_BATCH_LENGTHS), dtype=torch.long)
    model.freeze_bilm()
    with Mocking():
        model.train().to(DEVICE)
        moved = {name: tensor.to(DEVICE) for name, tensor in batch.items()}
    return counted(lambda: model(**moved, layer_cache=cache).loss.backward())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", type=Path, help="the folder of allennlp_peer.py, to count AllenNLP's too")
    peer_dir = parser.parse_args().peer
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    sides = {"modeling-elmo": ours()} | ({"AllenNLP": allennlps(peer_dir)} if peer_dir else {})
    print("| Launches for a step of an LSTM | Inference | Training |\n|---|---|---|")
    for name, run in sides.items():
        print(f"| {name} | {launches_a_step(run, False):.3g} | {launches_a_step(run, True):.3g} |")

    print("\n| A head's training step | Launches | Copies to the device | Waits |\n|---|---|---|---|")
    for task in ("tagger", "classifier"):
        for name, cache in ((task, None), (f"{task}, with the layers cached", LayerCache())):
            print(f"| {name} | {' | '.join(map(str, training_step(task, cache)))} |")


if __name__ == "__main__":
    main()
