"""The .gitignore of a run's folder, which keeps users' text out of git and off the Hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_HEADING = b"# modeling-elmo: the rest of this folder may hold your text and your paths. git and `hf upload` obey this."
_PUBLIC = (
    *(".gitignore", ".gitattributes", "README.md", "config.json", "tokenizer.json", "tokenizer_config.json"),
    *("model.safetensors", "model-*.safetensors", "model.safetensors.index.json"),
    *("adapter_config.json", "adapter_model.safetensors", "modules.json", "sentence_bert_config.json"),
    *("elmo_*.py", "*_elmo.py", "modeling_elmo_*.py"),
    *("eval_results.json", "test_results.json", "scores_by_label.json", "metrics.jsonl"),
    *("learning_curve.png", "confusion_matrix.png", "scatter.png", "reliability.png", "loss.png"),
)
_PRIVATE = (
    *("checkpoint-*/", ".corpus/", "logs/", "runs/", "replaced-*/", ".elmo-*", ".lock", "README.new.md"),
    *("test_predictions.*", "training_run.json", "trainer_state.json", "training_args.bin"),
)


def write_gitignore(folder: Path) -> None:
    """A new file ignores all but what is public. The user's own keeps its rules, and gains what is private."""
    path = folder / ".gitignore"
    own = path.read_bytes() if path.exists() else b""
    if _HEADING not in own:
        rules = [f"/{name}" for name in _PRIVATE] if own else ["/*", *(f"!/{name}" for name in _PUBLIC)]
        with path.open("ab") as file:
            file.write(b"\n".join([b"\n" * bool(own) + _HEADING, *map(str.encode, rules), b""]))


@contextmanager
def ignoring_private_files(folder: Path) -> Iterator[None]:
    """The file is there before any other. A run that fails without writing anything takes a new one away again."""
    before = set(folder.iterdir())
    write_gitignore(folder)
    try:
        yield
    finally:
        if set(folder.iterdir()) - before == {folder / ".gitignore"} and not (folder / "config.json").exists():
            (folder / ".gitignore").unlink()
