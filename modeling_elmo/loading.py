"""Model folders, as the commands and the Embedder load and save them: whole, or with an error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from transformers.utils import logging

from .errors import ElmoError
from .files.reading import StrPath, diagnose, read_json
from .model.configuration_elmo import ElmoConfig
from .model.modeling_bilm import ElmoPreTrainedModel
from .model.modeling_language import ElmoForLanguageModeling
from .model.tokenization_elmo import ElmoTokenizer

Model = TypeVar("Model", bound=ElmoPreTrainedModel)

_BILM_PARTS = ("token_encoder.", "encoder.")
_HOW_TO_GET_ONE = "`elmo convert small elmo-small` fetches a published model, and `elmo pretrain` trains one."


class NoSoftmaxError(ElmoError):
    def __init__(self, path: StrPath) -> None:
        super().__init__(
            f"{path} has no softmax, so it can embed text but not predict words. `elmo pretrain --from` trains one."
        )


def load(kind: type[Model], path: StrPath | None) -> tuple[Model, ElmoTokenizer]:
    """A float32 model in evaluation mode and its tokenizer, from a folder or a Hub name."""
    if path is None:
        raise ElmoError(f"No model is bundled, so name one with --model or as the path. {_HOW_TO_GET_ONE}")
    _check_folder(path)
    try:
        with _quiet_transformers():
            if kind is ElmoForLanguageModeling and not ElmoConfig.from_pretrained(path).vocab_size:
                raise NoSoftmaxError(path)
            model, report = kind.from_pretrained(
                path, dtype=torch.float32, output_loading_info=True, ignore_mismatched_sizes=True
            )
            tokenizer = ElmoTokenizer.from_pretrained(path)
    except NoSoftmaxError:
        raise
    except SafetensorError as error:
        weights = Path(path) / "model.safetensors"
        with weights.open("rb") as file:
            cause = diagnose(file.read(200)) or f"is damaged or cut short ({error})"
        raise ElmoError(f"{weights} {cause}.") from error
    except (OSError, ValueError) as error:
        where = path if Path(path).is_dir() else f"{path}, which is no folder here, from the Hub"
        raise ElmoError(f"Cannot load {where}: {str(error).splitlines()[0]}") from error

    if "softmax.weight" in report["missing_keys"]:
        raise NoSoftmaxError(path)
    left_over = [name for name in report["unexpected_keys"] if name.removeprefix("elmo.").startswith(_BILM_PARTS)]
    if faulty := sorted([*report["missing_keys"], *left_over, *(name for name, *_ in report["mismatched_keys"])]):
        raise ElmoError(
            f"The weights in {path} don't fit its config.json: {faulty[0]} is missing, unused or misshapen."
        )
    return model, tokenizer


def save(model: ElmoPreTrainedModel, tokenizer: ElmoTokenizer, folder: Path) -> None:
    try:
        with _quiet_transformers():
            model.save_pretrained(folder)
    except SafetensorError as error:
        raise ElmoError(f"Cannot write the weights: {error}") from error
    tokenizer.save_pretrained(folder)


def _check_folder(path: StrPath) -> None:
    folder = Path(path)
    if not folder.exists():
        if not isinstance(path, str) or path.count("/") != 1 or path.startswith((".", "/", "~")):
            raise ElmoError(f"There is no model folder {path}. {_HOW_TO_GET_ONE}")
        return
    contents = {}
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        if not (folder / name).is_file():
            raise ElmoError(f"{path} is not a model folder: it has no {name}. AllenAI's files need `elmo convert`.")
        contents[name] = read_json(folder / name)  # so that a damaged file is named
    config = contents["config.json"]
    if not isinstance(config, dict) or config.get("model_type") != ElmoConfig.model_type:
        raise ElmoError(f'{path} is not an ELMo model: its config.json lacks "model_type": "elmo".')


def choose_device(device: str | torch.device | None) -> torch.device:
    """The device asked for, or else the accelerator if there is one."""
    if device is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.zeros(1, device=device).device
    except (RuntimeError, AssertionError) as error:
        raise ElmoError(f"Cannot use the device {device!r}: {str(error).splitlines()[0]}") from error


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """No progress bars and no load reports: callers check the outcome themselves."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
