"""Write a model as an ONNX graph, with its settings and the one file that runs it."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from ..errors import ElmoError, import_extra
from ..files.reading import StrPath
from ..files.writing import to_json
from ..loading.exported import FORMAT_VERSION, GRAPH_FILE, RUNTIME_FILE, SETTINGS_FILE
from ..loading.folders import load_as_saved
from ..loading.pairing import task_splitter
from ..model.elmo_heads import head_of
from ..model.elmo_token_encoder import CharacterCnn
from ..model.tokenization_elmo import ElmoTokenizer
from ..tasks.classification import Classification
from ..text.tag_schemes import marks_entities
from .bundling import bundle
from .checking import check_export
from .graphs import ClassifierGraph, EmbedderGraph, TaggerGraph
from .telemetry import import_onnxruntime

PRECISIONS = ("float32", "int8")

_GRAPHS = {
    None: ("embedder", EmbedderGraph),
    "ner": ("tagger", TaggerGraph),
    "classification": ("classifier", ClassifierGraph),
}
_OPSET = 18  # the oldest that torch's exporter writes, so that the most runtimes can read it


def write_onnx(name: StrPath | None, folder: Path, precision: str) -> None:
    if precision not in PRECISIONS:
        raise ElmoError(f"An ONNX export's precision is {' or '.join(PRECISIONS)}, and not {precision!r}.")
    import_onnxruntime()  # before the exporter's own libraries can
    onnx, _ = (import_extra(module, "onnx", "Exporting to ONNX") for module in ("onnx", "onnxscript"))
    model, tokenizer = load_as_saved(name)
    head = head_of(model)
    task = head.tasks[0] if head and head.tasks else None
    if task not in _GRAPHS:
        raise ElmoError(
            f"{name} is an {type(model).__name__}, which cannot be exported to ONNX: only biLMs, taggers and "
            "classifiers can. Serve it with Predictor, or write its biLM alone with --format allennlp."
        )
    kind, graph_class = _GRAPHS[task]
    graph = graph_class(model if task else model.base_model, tokenizer).eval().requires_grad_(False)
    proto = _traced(graph, tokenizer)
    if precision == "int8":
        from .quantizing import quantize

        quantize(proto)
    onnx.helper.set_model_props(proto, {"format_version": str(FORMAT_VERSION)})
    (folder / GRAPH_FILE).write_bytes(proto.SerializeToString())

    settings = {"format_version": FORMAT_VERSION, "kind": kind, "precision": precision} | _settings(graph, tokenizer)
    (folder / SETTINGS_FILE).write_text(to_json(settings, indent=1) + "\n", "ascii")
    (folder / RUNTIME_FILE).write_text(bundle(f"{__package__}.runtime"), "utf-8", newline="\n")
    check_export(folder, model, tokenizer)


def _example(graph: EmbedderGraph, tokenizer: ElmoTokenizer) -> dict[str, torch.Tensor]:
    """Its sizes all differ, and none is 0 or 1, or torch would take them for equal or for fixed."""
    char_ids = torch.from_numpy(tokenizer.character_encoder(list("abcde")))
    word_ids = torch.zeros(len(char_ids), dtype=torch.long)
    lengths = torch.ones((3, 2) if isinstance(graph, ClassifierGraph) else (3,), dtype=torch.long)
    return {
        "char_ids": char_ids,
        "word_ids": word_ids,
        "known_vectors": graph.encode_words(char_ids[:4], word_ids[:4]),
        "words": torch.zeros(*lengths.shape, 7, dtype=torch.long),
        "lengths": lengths,
    }


def _traced(graph: EmbedderGraph, tokenizer: ElmoTokenizer) -> Any:
    batch = {0: "batch"}
    if isinstance(graph, ClassifierGraph) and graph.config.classifier != "esim":
        batch[1] = "texts"
    example = _example(graph, tokenizer)
    free_axes = {
        "char_ids": {0: "new", 1: "width"},
        "word_ids": {0: "new"},
        "known_vectors": {0: "known"},
        "words": batch | {example["lengths"].dim(): "length"},
        "lengths": batch,
    }
    with _quiet_exporter(), torch.no_grad():
        program = torch.onnx.export(
            graph,
            kwargs=example,
            dynamic_shapes=free_axes,
            output_names=graph.output_names,
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    _forget_sources(proto.graph)
    return proto


def _forget_sources(graph: Any) -> None:
    """The exporter notes the stack that made each node, with this machine's paths."""
    graph.ClearField("metadata_props")
    for item in (*graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        item.ClearField("metadata_props")
    for body in (attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g")):
        _forget_sources(body)


def _settings(graph: EmbedderGraph, tokenizer: ElmoTokenizer) -> dict[str, Any]:
    config = graph.config
    width = tokenizer.max_characters_per_token
    is_head = type(graph) is not EmbedderGraph
    settings: dict[str, Any] = {"layers": config.num_hidden_layers + 1, "hidden_size": config.hidden_size}
    if isinstance(graph, TaggerGraph):
        crf = graph.model.crf
        settings = {
            "labels": config.label_names,
            "text_counts": [1],
            "has_entities": marks_entities(config.label_names),
            "transitions": None if crf is None else crf.transition_scores(torch.device("cpu")).tolist(),
        }
    elif isinstance(graph, ClassifierGraph):
        task = Classification(config, tokenizer)
        settings = {"labels": config.label_names, "text_counts": task.text_counts, "problem_type": task.problem}
    else:
        settings["learned_mixes"] = config.learned_mixes
    if is_head:
        settings |= {"temperature": config.temperature, "splitter": task_splitter(config, tokenizer)}
    else:
        settings["splitter"] = tokenizer.splitter
    reads_ids = config.word_embedding_size or (is_head and config.task_vocab_size)
    return settings | {
        "max_characters_per_token": width,
        "alphabet": tokenizer.init_kwargs["alphabet"],
        "widest_filter": max((part.widest for part in graph.modules() if isinstance(part, CharacterCnn)), default=1),
        "word_vector_size": _example(graph, tokenizer)["known_vectors"].shape[1],
        "longest_word": width - 2 if tokenizer.init_kwargs["look_up_cut_words"] else None,
        "vocabulary": tokenizer.convert_ids_to_tokens(list(range(len(tokenizer)))) if reads_ids else [],
    }


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """It warns of its own workings. Whether it has done right is checked afterwards."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)
