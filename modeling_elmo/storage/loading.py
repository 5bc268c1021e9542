"""Model folders, as the commands and the Embedder load and save them: whole, or with an error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError
from transformers.utils import logging

from ..errors import ElmoError
from ..files.reading import StrPath, diagnose, read_json
from ..model.configuration_elmo import ElmoConfig
from ..model.embedding_block import ElmoEmbeddingBlock
from ..model.modeling_answering import ElmoForQuestionAnswering
from ..model.modeling_bilm import ElmoModel, ElmoPreTrainedModel
from ..model.modeling_classification import ElmoForSequenceClassification
from ..model.modeling_coreference import ElmoForCoreference
from ..model.modeling_language import ElmoForLanguageModeling
from ..model.modeling_roles import ElmoForSemanticRoleLabeling
from ..model.modeling_tagging import ElmoForTokenClassification
from ..model.tokenization_elmo import ElmoTokenizer

Model = TypeVar("Model", bound=ElmoPreTrainedModel)

BUNDLED = Path(__file__).with_name("mini")

_HEADS: list[Any] = [
    ElmoForTokenClassification,
    ElmoForSequenceClassification,
    ElmoForQuestionAnswering,
    ElmoForSemanticRoleLabeling,
    ElmoForCoreference,
    ElmoEmbeddingBlock,
]
_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
_BILM_PARTS = ("token_encoder.", "encoder.")
_HOW_TO_GET_ONE = "`elmo convert mini DIR` copies the bundled one, and `elmo convert small DIR` fetches AllenAI's."


class NoSoftmaxError(ElmoError):
    def __init__(self, path: StrPath | None) -> None:
        super().__init__(
            f"{path} has no softmax, so it can embed text but not predict words. `elmo pretrain --from` trains one."
        )


def read_config(path: StrPath | None) -> ElmoConfig:
    with _reading(path) as source:
        return ElmoConfig.from_pretrained(source)


def load(kind: type[Model], path: StrPath | None, **settings: Any) -> tuple[Model, ElmoTokenizer]:
    """A float32 model in evaluation mode and its tokenizer, from a folder, a Hub name, or None for the bundled one."""
    if kind is ElmoForLanguageModeling and not read_config(path).vocab_size:
        raise NoSoftmaxError(path)
    with _reading(path) as source:
        model, report = kind.from_pretrained(
            source, dtype=torch.float32, output_loading_info=True, ignore_mismatched_sizes=True, **settings
        )
        tokenizer = ElmoTokenizer.from_pretrained(source)

    if "softmax.weight" in report["missing_keys"]:
        raise NoSoftmaxError(path)
    unused = list(report["unexpected_keys"])
    if kind in (ElmoModel, ElmoForLanguageModeling):  # which may be taken from under any head
        unused = [name for name in unused if name.removeprefix("elmo.").startswith(_BILM_PARTS)]
    if faulty := sorted([*report["missing_keys"], *unused, *(name for name, *_ in report["mismatched_keys"])]):
        asked = f" with the given {', '.join(settings)}" if settings else ""
        raise ElmoError(
            f"The weights in {source} don't fit its config.json{asked}: {faulty[0]} is missing, unused or misshapen."
        )
    return model, tokenizer


def load_bilm(path: StrPath | None) -> tuple[ElmoForLanguageModeling | ElmoModel, ElmoTokenizer]:
    """The biLM of any model, with its softmax if it has one."""
    try:
        return load(ElmoForLanguageModeling, path)
    except NoSoftmaxError:
        return load(ElmoModel, path)


def load_as_saved(path: StrPath | None) -> tuple[Any, ElmoTokenizer]:
    """The head that the folder was saved from, or else its biLM."""
    names = read_config(path).architectures or ()
    for kind in _HEADS:
        if kind.__name__ in names:
            return load(kind, path)
    return load_bilm(path)


@contextmanager
def _reading(path: StrPath | None) -> Iterator[StrPath]:
    """Gives what to pass to `from_pretrained`, and names the cause if that fails."""
    path = BUNDLED if path is None else path
    _check_folder(path)
    try:
        with quiet_transformers():
            yield path
    except Exception as error:  # `tokenizers` raises the base class
        folder = Path(path)
        for name in _FILES if folder.is_dir() else ():
            read_json(folder / name)  # so that a damaged file is named
        if isinstance(error, SafetensorError) and (weights := folder / "model.safetensors").is_file():
            raise ElmoError(f"{weights} {diagnose(weights) or f'is damaged or cut short ({error})'}.") from error
        if not isinstance(error, OSError | ValueError | SafetensorError):
            raise
        where = path if folder.is_dir() else f"{path}, which is no folder here, from the Hub"
        raise ElmoError(f"Cannot load {where}: {str(error).splitlines()[0]}") from error


def save(model: ElmoPreTrainedModel, tokenizer: ElmoTokenizer, folder: Path) -> None:
    with saving_weights():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)


@contextmanager
def evaluating(model: torch.nn.Module) -> Iterator[None]:
    """Without dropout for a while, for a model that its owner may be training."""
    was_training = model.training
    try:
        model.eval()
        yield
    finally:
        model.train(was_training)


@contextmanager
def saving_weights() -> Iterator[None]:
    """`safetensors` and `tokenizers` report a full disk by errors of their own."""
    try:
        with quiet_transformers():
            yield
    except Exception as error:
        if isinstance(error, SafetensorError) or "(os error" in str(error):
            raise ElmoError(f"Cannot write the model: {error}") from error
        raise


def _check_folder(path: StrPath) -> None:
    folder = Path(path)
    if not folder.exists():
        if not isinstance(path, str) or path.count("/") != 1 or path.startswith((".", "/", "~")):
            raise ElmoError(f"There is no model folder {path}. {_HOW_TO_GET_ONE}")
        return
    for name in _FILES:
        if not (folder / name).is_file():
            raise ElmoError(f"{path} is not a model folder: it has no {name}. Other tools' files need `elmo convert`.")
    config = read_json(folder / "config.json")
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
def quiet_transformers() -> Iterator[None]:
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
