"""`elmo export`: write a model in one of the formats."""

from pathlib import Path

from ..errors import ElmoError
from ..files.reading import StrPath
from ..files.writing import check_empty
from ..loading.classes import class_of
from ..loading.folders import saved_head, write_folder
from ..loading.locations import with_bundled_resolved
from ..model.elmo_heads import HEADS
from .allennlp_export import write_for_allennlp

_SOFTMAX_FILES = ("softmax_weights.hdf5", "vocab.txt")


def export(
    model: StrPath | None,
    output_dir: StrPath,
    *,
    format: str | None = None,
    precision: str = "float32",
    zero_start: bool = False,
    overwrite: bool = False,
) -> None:
    """Write a model for AllenNLP or for ONNX Runtime. This is `elmo export`.

    Args:
        model: A folder, a bundled model's name, a name on the Hub, or None for "mini".
        output_dir: The folder to write.
        format: "allennlp" for options.json and HDF5, with the biLM of any model and any softmax. "onnx" for a biLM, a
            tagger or a classifier as model.onnx, with elmo_onnx.py to run it. By default a task model, which AllenNLP's
            format cannot hold, gets "onnx", and a biLM "allennlp".
        precision: For ONNX, "float32" or "int8".
        zero_start: For AllenNLP, leave out a warm start state, for which its format has no place.
        overwrite: Write into a folder that is not empty, replacing all the files of an earlier export in that format.

    Raises:
        ElmoError: If the format cannot hold such a model, or the folder is not empty. Nothing is written.

    Examples:
        >>> export("my-tagger", "deployed", format="onnx", precision="int8")  # doctest: +SKIP
    """
    if format is None:
        head = saved_head(model)
        format = "onnx" if any(each.tasks and head is class_of(each) for each in HEADS) else "allennlp"
    if format not in ("allennlp", "onnx"):
        raise ElmoError(f"format must be allennlp or onnx, but is {format!r}.")
    if format == "allennlp" and precision != "float32":
        raise ElmoError(f"AllenNLP's format is float32. For {precision}, add --format onnx.")
    if format == "onnx" and zero_start:
        raise ElmoError("--zero-start is for AllenNLP's format. An ONNX graph keeps the model's start state.")
    if not overwrite:
        check_empty(output_dir)

    with write_folder(output_dir, inputs=[with_bundled_resolved(model)]) as tmp_path:
        if format == "onnx":
            from .onnx_export import write_onnx

            write_onnx(model, tmp_path, precision)
            return
        write_for_allennlp(model, tmp_path, zero_start)
        has_stale_softmax = Path(output_dir, _SOFTMAX_FILES[0]).exists() and not (tmp_path / _SOFTMAX_FILES[0]).exists()
    for name in _SOFTMAX_FILES if has_stale_softmax else ():  # which `convert` would join to the new weights
        Path(output_dir, name).unlink(missing_ok=True)
