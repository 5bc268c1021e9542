"""Whether a fine-tuning run may write to its folder. Of several processes, the first holds the lock."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..errors import ElmoError
from ..files.reading import StrPath
from ..files.run_files import CONFIG, MODEL_FILES, REPORT_FILES, WEIGHT_FILES, files_named, ignoring_private_files
from ..files.run_folder import check_keeps_inputs, lock_output_dir, locked
from ..files.settings import AUTO
from ..loading.locations import with_bundled_resolved
from ..processes import main_process_only
from .checkpoints import checkpoint_to_resume, last_checkpoint, resumed_folder
from .request import Request
from .stored_runs import has_stored_run


def check_output_dir(request: Request) -> Path | None:
    """Refuse at once what would be refused when the data is read. Gives the checkpoint to resume, if there is one."""
    with locked_output_dir(request):
        needs_optimizer = not request.settings.get("save_only_model")
        checkpoint = checkpoint_to_resume(request.invocation, needs_optimizer)
    return checkpoint if request.settings["do_train"] else None


@contextmanager
def locked_output_dir(request: Request) -> Iterator[None]:
    with ExitStack() as stack:
        with main_process_only() as is_main:
            if is_main and request.settings["do_train"]:
                stack.enter_context(_for_training(request))
            elif is_main:
                stack.enter_context(_for_scores(request))
        yield


def run_inputs(request: Request) -> list[StrPath]:
    """The files and the models that the run reads."""
    settings = request.settings
    files = [settings[name] for name in ("validation_file", "test_file", "word_vectors_file", "recipe")]
    files += [*(settings["train_file"] or ()), *(settings["unlabelled_files"] or ())]
    models = [settings[name] for name in ("model_name_or_path", "teacher_name_or_path")]
    models = [with_bundled_resolved(name) for name in models if name not in (None, AUTO)]
    return [*(path for path in files if path not in (None, AUTO)), *models]


@contextmanager
def _for_training(request: Request) -> Iterator[None]:
    folder = request.folder
    invocation = request.invocation
    resumed = resumed_folder(invocation)

    def is_resumable() -> bool:
        if last_checkpoint(folder):
            return has_stored_run(folder) or bool(invocation.resume_from_checkpoint)
        return has_stored_run(folder) and not files_named(folder, *MODEL_FILES)

    with lock_output_dir(
        folder,
        (*MODEL_FILES, *REPORT_FILES),
        run_inputs(request),
        resume=resumed is not None and resumed.resolve() == folder.resolve(),  # or else it is a new run for this folder
        overwrite=invocation.overwrite,
        is_resumable=is_resumable,
    ):
        yield


@contextmanager
def _for_scores(request: Request) -> Iterator[None]:
    """A run that only evaluates replaces no model."""
    folder = request.folder
    model = Path(with_bundled_resolved(request.settings["model_name_or_path"]))
    with locked(folder):
        check_keeps_inputs(folder, REPORT_FILES, [path for path in run_inputs(request) if Path(path).is_file()])
        if files_named(folder, CONFIG, *WEIGHT_FILES) and model.resolve() != folder.resolve():
            raise ElmoError(f"{folder} holds another model, which these scores don't describe. Choose another folder.")
        with ignoring_private_files(folder):
            yield
