"""Model folders, as the commands and the Embedder load and save them: whole, or with an error."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError
from transformers.utils import logging

from ..errors import ElmoError, check_weight
from ..files.reading import StrPath, diagnose, read_json
from ..files.writing import atomic_write
from ..model.configuration_elmo import ElmoConfig
from ..model.elmo_backup import back_up_namesakes
from ..model.elmo_heads import HEADS
from ..model.modeling_elmo_bilm import ElmoForLanguageModeling, ElmoModel, ElmoPreTrainedModel
from ..model.modeling_elmo_block import ElmoEmbeddingBlock
from ..model.tokenization_elmo import ElmoTokenizer
from .classes import class_of
from .locations import BILM_PARTS, JSON_FILES, Location, ModelName, locate
from .pairing import check_tokenizer, vocabulary_digest

Model = TypeVar("Model", bound=ElmoPreTrainedModel)


class NoSoftmaxError(ElmoError):
    def __init__(self, path: ModelName) -> None:
        super().__init__(
            f"{path} has no softmax, so it can embed text but not predict words. `elmo pretrain --from` trains one."
        )


def read_config(path: ModelName) -> ElmoConfig:
    with _reading(path) as source:
        return ElmoConfig.from_pretrained(source.path, **source.hub_options)


def read_tokenizer(path: ModelName) -> ElmoTokenizer:
    with _reading(path, is_reading_tokenizer=True) as source:
        return ElmoTokenizer.from_pretrained(source.path, **source.hub_options)


def load(kind: type[Model], path: ModelName, **settings: object) -> tuple[Model, ElmoTokenizer]:
    """A float32 model in evaluation mode and its tokenizer, from a folder, a Hub name, or None for "mini"."""
    if kind is ElmoForLanguageModeling and not read_config(path).vocab_size:
        raise NoSoftmaxError(path)
    with _reading(path) as source:
        model, report = _load_weights(kind, source, **settings)
    tokenizer = read_tokenizer(source)

    if "softmax.weight" in report["missing_keys"]:
        raise NoSoftmaxError(path)
    unused = list(report["unexpected_keys"])
    if kind in (ElmoModel, ElmoForLanguageModeling):  # which may be taken from under any head
        unused = [name for name in unused if name.removeprefix("elmo.").startswith(BILM_PARTS)]
    if faulty := sorted([*report["missing_keys"], *unused, *(name for name, *_ in report["mismatched_keys"])]):
        asked = f" with the given {', '.join(settings)}" if settings else ""
        message = f"The weights in {source} don't fit its config.json{asked}: "
        message += f"{faulty[0]} is missing, unused or misshapen."
        if subclass := _subclass_name(model.config):
            message += f" They were saved from a {subclass}: load them with that class, and pass the model itself."
        raise ElmoError(message)
    for name, weight in model.state_dict().items():
        check_weight(name, weight.isfinite().all())
    check_tokenizer(model, tokenizer)
    return model, tokenizer


def _load_weights(kind: type[Model], source: Location, **settings: object) -> tuple[Model, dict[str, Any]]:
    """The model, and transformers' report of the weights that were missing, unused or misshapen."""
    options = {"dtype": torch.float32, "output_loading_info": True, "ignore_mismatched_sizes": True}
    return kind.from_pretrained(source.path, **options, **source.hub_options, **settings)


def load_bilm(path: ModelName) -> tuple[ElmoForLanguageModeling | ElmoModel, ElmoTokenizer]:
    """The biLM of any model, with its softmax if it has one."""
    try:
        return load(ElmoForLanguageModeling, path)
    except NoSoftmaxError:
        return load(ElmoModel, path)


def load_as_saved(path: ModelName) -> tuple[Any, ElmoTokenizer]:
    """The head that the folder was saved from, or else its biLM."""
    kind = saved_head(path)
    return load(kind, path) if kind else load_bilm(path)


def saved_head(path: ModelName) -> Any:
    """The class of the task head or embedding block that was saved here, or that a saved subclass extends; or None."""
    config = read_config(path)
    kinds = {class_of(head): head.weight for head in HEADS if head.tasks}
    if not _subclass_name(config):
        names = config.architectures or ()
        return next((kind for kind in (*kinds, ElmoEmbeddingBlock) if kind.__name__ in names), None)
    with _reading(path) as source:
        beside_the_bilm = _load_weights(ElmoModel, source)[1]["unexpected_keys"]
    return next((kind for kind, start in kinds.items() if any(key.startswith(start) for key in beside_the_bilm)), None)


def _subclass_name(config: ElmoConfig) -> str | None:
    """The class that saved a model, if it is none of this package's."""
    ours = {ElmoModel.__name__, ElmoEmbeddingBlock.__name__, *(head.name for head in HEADS)}
    return next((name for name in config.architectures or () if name not in ours), None)


@contextmanager
def _reading(name: ModelName, *, is_reading_tokenizer: bool = False) -> Iterator[Location]:
    """Gives what to pass to `from_pretrained`, and names the cause if that fails."""
    source = locate(name)
    try:
        with quiet_transformers():
            yield source
    except Exception as error:  # `tokenizers` raises the base class
        folder = Path(source.path)
        for file in JSON_FILES if folder.is_dir() else ():
            read_json(folder / file)  # so that a damaged file is named
        if isinstance(error, SafetensorError) and (weights := folder / "model.safetensors").is_file():
            raise ElmoError(f"{weights} {diagnose(weights) or f'is damaged or cut short ({error})'}.") from error
        if folder.is_dir() and is_reading_tokenizer and not isinstance(error, OSError):
            raise ElmoError(f"The tokenizer.json or tokenizer_config.json of {source} is damaged ({error}).") from error
        if not isinstance(error, OSError | ValueError | SafetensorError):
            raise
        where = source if folder.is_dir() else f"{source}, which is no folder here, from the Hub"
        raise ElmoError(f"Cannot load {where}: {str(error).splitlines()[0]}") from error


@contextmanager
def write_folder(path: StrPath, *, inputs: Iterable[StrPath] = ()) -> Iterator[Path]:
    """`atomic_write` for a folder that carries code. A different file with the name of one of those is backed up."""
    with atomic_write(path, folder=True, inputs=inputs) as tmp_path:
        yield tmp_path
        back_up_namesakes(tmp_path.glob("*.py"), Path(path))


def save(model: ElmoPreTrainedModel, tokenizer: ElmoTokenizer, folder: Path) -> None:
    if size := model.config.vocab_size:
        model.config.vocabulary_digest = vocabulary_digest(tokenizer, size)
    with naming_write_errors(), quiet_transformers():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)


@contextmanager
def naming_write_errors() -> Iterator[None]:
    """`safetensors`, `tokenizers` and `torch.save` report a full disk by errors of their own."""
    try:
        yield
    except Exception as error:
        if isinstance(error, SafetensorError) or "(os error" in str(error):
            raise ElmoError(f"Cannot write the model: {error}") from error
        if isinstance(error, RuntimeError) and "inline_container" in str(error):  # torch's writer of archives
            cause = getattr(error.__context__, "strerror", None) or "the disk may be full"
            raise ElmoError(f"Cannot write the checkpoint: {cause.lower()}.") from error
        raise


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """No progress bars and no load reports: callers check the outcome themselves."""
    verbosity = logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
