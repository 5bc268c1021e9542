"""Tag more rows than one machine can take, with Ray Data.

    python examples/ray_data.py ner reviews/ tagged/ --workers 2

Both folders hold Parquet files. On a cluster, every machine needs this package and must see the model and the folders.
"""

import argparse

import pyarrow
import ray

from modeling_elmo import Predictor


class AddPredictions:
    """Ray makes one of these in each worker, so the model is loaded once there."""

    def __init__(self, model: str, column: str) -> None:
        self._predictor = Predictor.from_pretrained(model)
        self._column = column

    def __call__(self, batch: pyarrow.Table) -> pyarrow.Table:
        return self._predictor.predict_table(batch, self._column)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("--column", default="text")
    parser.add_argument("--workers", type=int, default=2, help="each takes a core; leave at least one for reading")
    args = parser.parse_args()

    rows = ray.data.read_parquet(args.input).map_batches(
        AddPredictions,
        fn_constructor_args=(args.model, args.column),
        batch_format="pyarrow",
        batch_size=2048,
        compute=ray.data.ActorPoolStrategy(size=args.workers),
        num_cpus=1,
    )
    rows.write_parquet(args.output)


if __name__ == "__main__":
    main()
