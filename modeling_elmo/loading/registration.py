"""Make transformers know ELMo, whichever of the two is imported first, and without importing it."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any

import wrapt

from ..model.elmo_bundled import resolve_bundled
from ..model.elmo_heads import HEADS

_NAME_KEYWORDS = ("pretrained_model_name_or_path", "model_name_or_path")
_AUTO = "transformers.models.auto"
_WAYS_IN = {
    f"{_AUTO}.configuration_auto": ("AutoConfig.from_pretrained", "AutoConfig.for_model"),
    f"{_AUTO}.tokenization_auto": ("AutoTokenizer.from_pretrained",),
    f"{_AUTO}.modeling_auto": tuple(
        f"{auto_class}.{method}"
        for auto_class in ("AutoModel", *filter(None, (head.auto_class for head in HEADS)))
        for method in ("from_pretrained", "from_config")
    ),
}


@cache
def register() -> None:
    """Give the Auto classes `model_type = "elmo"`."""
    import transformers

    from ..model.configuration_elmo import ElmoConfig
    from ..model.modeling_elmo_bilm import ElmoModel
    from ..model.tokenization_elmo import ElmoTokenizer
    from .classes import class_of

    classes = {head.auto_class: class_of(head) for head in HEADS if head.auto_class}
    transformers.AutoConfig.register(ElmoConfig.model_type, ElmoConfig, exist_ok=True)
    transformers.AutoTokenizer.register(ElmoConfig, ElmoTokenizer, exist_ok=True)
    for auto_class, kind in ({"AutoModel": ElmoModel} | classes).items():
        getattr(transformers, auto_class).register(ElmoConfig, kind, exist_ok=True)


def register_on_import() -> None:
    wrapt.register_post_import_hook(_try_to_register, "transformers")
    wrapt.register_post_import_hook(_wrap_tagging_pipeline, "transformers.pipelines.token_classification")
    wrapt.register_post_import_hook(_wrap_sentence_transformer, "sentence_transformers")
    for module in _WAYS_IN:
        wrapt.register_post_import_hook(_wrap_ways_in, module)


def _try_to_register(_: object = None) -> None:
    """It fails if one of our own modules is what imports transformers. Then the first call of an Auto class does it."""
    with suppress(ImportError):
        register()


def _wrap_ways_in(module: ModuleType) -> None:
    for name in _WAYS_IN[module.__name__]:
        wrapt.wrap_function_wrapper(module, name, _knowing_elmo)


def _wrap_sentence_transformer(module: ModuleType) -> None:
    """It would look for a bundled name on the Hub."""
    wrapt.wrap_function_wrapper(module, "SentenceTransformer.__init__", _knowing_elmo)


def _knowing_elmo(method: Callable, _: object, args: tuple, kwargs: dict) -> object:
    """An Auto class looks for a config before it knows whose it is. A name on the Hub has a slash, and ours don't."""
    _try_to_register()
    if args and isinstance(args[0], str):
        args = (resolve_bundled(args[0]), *args[1:])
    kwargs = kwargs | {name: resolve_bundled(kwargs[name]) for name in _NAME_KEYWORDS if name in kwargs}
    return method(*args, **kwargs)


def _wrap_tagging_pipeline(module: ModuleType) -> None:
    """A model can name its own pipeline only with `trust_remote_code`. Other models' pipelines are untouched."""

    def adopting_elmo(init: Callable[..., None], pipeline: Any, args: tuple, kwargs: dict) -> None:
        init(*args, **kwargs)
        if type(pipeline) is module.TokenClassificationPipeline and pipeline.model.config.model_type == "elmo":
            from .pipeline import ElmoTaggingPipeline

            ElmoTaggingPipeline.adopt(pipeline)

    wrapt.wrap_function_wrapper(module, "TokenClassificationPipeline.__init__", adopting_elmo)
