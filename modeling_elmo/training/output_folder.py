"""What a run may write into its folder, and what it must not destroy."""

from fnmatch import fnmatch
from pathlib import Path

from ..errors import ElmoError
from ..files.reading import read_json
from ..storage.locations import with_bundled_resolved
from .checkpoints import all_checkpoints
from .flags import Flags

RECORD = "training_run.json"
REPORTS = (
    *("eval_results.json", "test_results.json", "train_results.json", "all_results.json", "trainer_state.json"),
    *("scores_by_label.json", "test_predictions.*", "learning_curve.png", "confusion_matrix.png", "scatter.png"),
)
MODEL_FILES = ("config.json", "*.safetensors", "pytorch_model.bin", "tokenizer.json", "tokenizer_config.json")


def files_named(folder: Path, *patterns: str) -> list[Path]:
    return [file for pattern in patterns for file in sorted(folder.glob(pattern))]


def data_files(flags: Flags) -> list[Path]:
    names = (flags.data.train_file, flags.data.validation_file, flags.data.test_file, flags.model.word_vectors_file)
    unlabelled = getattr(flags.data, "unlabelled_files", None) or ()
    return [Path(name) for name in (*names, *unlabelled, flags.recipe) if name]


def input_files(flags: Flags) -> list[Path]:
    """Every file that the run reads, those of the model and of a checkpoint included."""
    folders = [Path(with_bundled_resolved(flags.model.model_name_or_path))]
    folders += all_checkpoints(str(flags.training.output_dir))
    if flags.training.resume_from_checkpoint:
        folders.append(Path(flags.training.resume_from_checkpoint))
    return data_files(flags) + [file for folder in folders for file in folder.glob("*")]


def check_keeps_inputs(flags: Flags) -> None:
    folder, start = Path(str(flags.training.output_dir)), flags.model.model_name_or_path
    sources = data_files(flags)
    models = {"the model to start from": start, "the teacher": getattr(flags.data, "teacher_name_or_path", None)}
    for role, model in models.items():
        if model and flags.training.do_train:
            source = Path(with_bundled_resolved(model))
            if source.resolve() == folder.resolve():
                raise ElmoError(f"{folder} is both {role} and the output. Choose another folder.")
            sources.append(source)
    for source in sources:
        if source.exists() and folder.resolve() in source.resolve().parents:
            name = source.resolve().relative_to(folder.resolve()).parts[0]
            if any(fnmatch(name, written) for written in (*REPORTS, *MODEL_FILES, RECORD, "README.md", "checkpoint-*")):
                raise ElmoError(f"{source} is an input, and the run could replace it. Choose another output folder.")


def check_holds_no_other_model(folder: Path, kind: type) -> None:
    """A script may train again into a folder of its own head. Anything else there is someone's work."""
    for place in (folder, *all_checkpoints(folder)):
        if (place / "config.json").exists():
            config = read_json(place / "config.json")
            names = (config.get("architectures") if isinstance(config, dict) else None) or ["another kind"]
            if kind.__name__ not in names:
                raise ElmoError(
                    f"{place} holds a model of {names[0]}, which training {kind.__name__} would destroy. "
                    "Choose another --output_dir."
                )
