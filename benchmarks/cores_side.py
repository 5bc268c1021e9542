"""One contestant of cores.py, in a process of its own. It prints the seconds that the corpus took."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from deploying_side import with_package, with_spacy


def time_the_kernel() -> list[float]:
    """Gives a list, to which each later call of the kernel adds its seconds."""
    from modeling_elmo.kernel.extension import compiled

    seconds: list[float] = []

    def timed(function: Callable[..., None]) -> Callable[..., None]:
        def call(*arguments: object) -> None:
            began = time.perf_counter()
            function(*arguments)
            seconds.append(time.perf_counter() - began)

        return call

    for name in ("multiply", "lstm", "convolve", "max_marginals", "forward_backward"):
        setattr(compiled, name, timed(getattr(compiled, name)))
    return seconds


def main() -> None:
    kind, model, corpus, setting = sys.argv[1:]
    texts = Path(corpus).read_text("utf-8").removesuffix("\n").split("\n")
    job = with_spacy(model, processes=int(setting)) if kind == "spacy" else with_package(model, True, setting)
    in_kernel = [] if kind == "spacy" else time_the_kernel()
    began = time.perf_counter()
    job(texts)
    seconds = time.perf_counter() - began
    print(json.dumps(seconds if kind == "spacy" else [seconds, sum(in_kernel)]))


if __name__ == "__main__":
    main()
