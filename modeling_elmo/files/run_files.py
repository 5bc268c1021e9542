"""The one list of the files that a run writes, as patterns of their names, and the .gitignore of the private ones."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .writing import TMP_PREFIX

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
CARD = "README.md"
NEW_CARD = "README.new.md"  # beside a card that the user has edited
RUN_CONFIG = "run_config.yaml"
EARLIER_RUN_CONFIG = "training_run.json"  # format versions 1 and 2
TRAINER_STATE = "trainer_state.json"
MANIFEST = ".elmo-written.json"
LOCK = ".lock"
CORPUS = ".corpus"

WEIGHT_FILES = ("*.safetensors", "pytorch_model.bin")
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
LOADED_FILES = (CONFIG, *WEIGHT_FILES, f"{WEIGHTS}.index.json", *TOKENIZER_FILES)
MODEL_FILES = (*LOADED_FILES, CARD)
CODE_FILES = ("elmo_*.py", "*_elmo.py", "modeling_elmo_*.py")
SCORE_FILES = (
    "eval_results.json",
    "test_results.json",
    "train_results.json",
    "all_results.json",
    "scores_by_label.json",
    TRAINER_STATE,
)
PLOT_FILES = ("learning_curve.png", "confusion_matrix.png", "scatter.png", "reliability.png")
TEST_PREDICTIONS = "test_predictions.*"
REPORT_FILES = (*SCORE_FILES, *PLOT_FILES, TEST_PREDICTIONS)

_BACKUPS = "replaced-*[0-9]"
_TRAINER_ARGUMENTS = "training_args.bin"
# Of other libraries, which would take these for a part of whichever model is in the folder.
_OTHER_MODEL_FILES = (
    "pytorch_model.bin",
    f"{WEIGHTS}.index.json",
    "adapter_config.json",
    "adapter_model.safetensors",
    "modules.json",
    "sentence_bert_config.json",
)
_TRAINING_STATE_FILES = (
    "optimizer.pt",
    "optimizer.bin",
    "optimizer_[0-9]*",
    "scheduler.pt",
    "scaler.pt",
    "rng_state*.pth",
    "training_state.json",
    "global_step[0-9]*",
    "latest",
    TRAINER_STATE,
    _TRAINER_ARGUMENTS,
)

# Whoever wrote them, these cannot stay beside a new model.
STALE_FILES = (*_OTHER_MODEL_FILES, *SCORE_FILES, *PLOT_FILES)
# What `elmo pretrain` or Trainer writes into a checkpoint, with any of its back ends.
CHECKPOINT_FILES = (
    CONFIG,
    WEIGHTS,
    "model-*-of-*.safetensors",
    "pytorch_model*",
    *TOKENIZER_FILES,
    *CODE_FILES,
    *_OTHER_MODEL_FILES,
    *_TRAINING_STATE_FILES,
    _BACKUPS,
    "__pycache__",
    f"{TMP_PREFIX}*",
)
# These may hold the user's text or paths.
PRIVATE_FILES = (
    "checkpoint-[0-9]*/",
    f"{_BACKUPS}/",
    f"{CORPUS}/",
    ".elmo-*",
    LOCK,
    TEST_PREDICTIONS,
    RUN_CONFIG,
    EARLIER_RUN_CONFIG,
    TRAINER_STATE,
    _TRAINER_ARGUMENTS,
    NEW_CARD,
    "logs/**/hparams.yml",
    "logs/**/events.out.tfevents.*",
    "runs/**/events.out.tfevents.*",
)

_HEADING = b"# modeling-elmo: these may hold your text and your paths. git and `hf upload` obey this."
# An earlier release's rules, which hid the user's own files too.
_FORMER_RULES = re.compile(
    rb"# modeling-elmo: the rest of this folder.*\n"
    rb"(?:/\*\r?\n(?:!/.*\n)*?!/loss\.png|(?:/.*\n)*?/training_args\.bin)\r?\n"
)


def files_named(folder: Path, *patterns: str) -> list[Path]:
    return [file for pattern in patterns for file in sorted(folder.glob(pattern))]


def write_gitignore(folder: Path, private_output: Path | None = None) -> None:
    """The user's own rules stay. `private_output` is one more file in the folder to ignore."""
    path = folder / ".gitignore"
    before = path.read_bytes() if path.exists() else b""
    content = _FORMER_RULES.sub(b"", before)
    wanted = [_HEADING, *(f"/{name}".encode() for name in PRIVATE_FILES)]
    if private_output:
        name = private_output.resolve().relative_to(folder.resolve()).as_posix()
        wanted.append(b"/" + re.sub(r"[][*?\\]", r"\\\g<0>", name).encode())
    missing = [line + b"\n" for line in wanted if line not in content.splitlines()]
    if missing and content and not content.endswith(b"\n"):
        content += b"\n"
    content += b"".join(missing)
    if content != before:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


@contextmanager
def ignoring_private_files(folder: Path) -> Iterator[None]:
    """The file is there before any other. A run that fails without writing anything takes a new one away again."""
    before = set(folder.iterdir())
    write_gitignore(folder)
    try:
        yield
    finally:
        if set(folder.iterdir()) - before == {folder / ".gitignore"} and not (folder / CONFIG).exists():
            (folder / ".gitignore").unlink()
