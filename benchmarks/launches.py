"""Count the kernels that one step of one LSTM launches, which is what sets the pace on a GPU.

    python benchmarks/launches.py [--peer FOLDER]

It needs no GPU: tensors on torch's meta device take a GPU's path. Each operator that writes memory counts as one.
"""

import argparse
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from modeling_elmo import ElmoConfig
from modeling_elmo.model.elmo_encoder import Encoder

Run = Callable[[list[int]], Tensor]  # from the sentences' lengths, longest first, to an output

_SIZE = 8
_CELLS = 16
_LAYERS = 2
_ROWS = 4
_SHORT, _LONG = 10, 30  # what is done once for a batch drops out of the difference


class Launches(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        is_on_device = any(isinstance(value, Tensor) and value.is_meta for value in (*args, result))
        self.count += is_on_device and not func.is_view and not any(x in func.name() for x in ("empty", "unsafe_view"))
        return result


def ours() -> Run:
    encoder = Encoder(ElmoConfig(projection_size=_SIZE, cell_size=_CELLS, num_hidden_layers=_LAYERS)).to("meta")

    def run(lengths: list[int]) -> Tensor:
        words = torch.empty(sum(lengths), _SIZE, device="meta", requires_grad=True)
        return encoder(words, torch.arange(len(words), device="meta"), torch.tensor(lengths))[0][-1]

    return run


def allennlps(peer_dir: Path) -> Run:
    sys.path.append(str(peer_dir))
    cell = importlib.import_module("allennlp_peer").module("modules.lstm_cell_with_projection").LstmCellWithProjection
    lstms = [cell(_SIZE, _SIZE, _CELLS, i % 2 == 0, 0.0, 3, 3).to("meta") for i in range(2 * _LAYERS)]

    def run(lengths: list[int]) -> Tensor:
        words = torch.empty(len(lengths), lengths[0], _SIZE, device="meta", requires_grad=True)
        return torch.stack([lstm(words, lengths)[0] for lstm in lstms])

    return run


def launches_a_step(run: Run, training: bool) -> float:
    counts = []
    for length in (_SHORT, _LONG):
        with torch.set_grad_enabled(training), Launches() as launches:
            output = run([length] * _ROWS)
            if training:
                output.sum().backward()
        counts.append(launches.count)
    return (counts[1] - counts[0]) / (_LONG - _SHORT) / (2 * _LAYERS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", type=Path, help="the folder of allennlp_peer.py, to count AllenNLP's too")
    peer_dir = parser.parse_args().peer
    sides = {"modeling-elmo": ours()} | ({"AllenNLP": allennlps(peer_dir)} if peer_dir else {})
    print("| Kernels for a step of an LSTM | Inference | Training |\n|---|---|---|")
    for name, run in sides.items():
        print(f"| {name} | {launches_a_step(run, False):g} | {launches_a_step(run, True):g} |")


if __name__ == "__main__":
    main()
