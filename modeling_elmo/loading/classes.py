"""The package's own classes, for a head of the table and for objects that a folder's carried code has built."""

import copy
from importlib import import_module
from typing import Any

import torch
from torch.nn.utils import prune

from ..errors import ElmoError
from ..model.configuration_elmo import ElmoConfig
from ..model.elmo_heads import Head, head_of
from ..model.modeling_elmo_bilm import ElmoModel, ElmoPreTrainedModel
from ..model.tokenization_elmo import ElmoTokenizer
from .pairing import TOKENIZER_SETTINGS


def class_of(head: Head) -> Any:
    return getattr(import_module(f"..model.{head.file}", __package__), head.name)


def is_a(value: object, kind: type) -> bool:
    """`isinstance` by name, as `trust_remote_code=True` builds classes of its own from a folder's files."""
    return any(base.__name__ == kind.__name__ for base in type(value).__mro__)


def own_tokenizer(tokenizer: ElmoTokenizer) -> ElmoTokenizer:
    """This tokenizer or, if it comes from carried code, which may be of any age, the package's equal of it."""
    if isinstance(tokenizer, ElmoTokenizer) or not is_a(tokenizer, ElmoTokenizer):
        return tokenizer
    return rebuilt(tokenizer)


def with_splitter(tokenizer: ElmoTokenizer, splitter: str | None) -> ElmoTokenizer:
    """The same words, with another way to split text into them."""
    try:
        if splitter in (None, tokenizer.splitter):
            return tokenizer
        return rebuilt(tokenizer, splitter=splitter)
    except ValueError as error:
        raise ElmoError(str(error)) from error


def rebuilt(tokenizer: Any, **changes: Any) -> ElmoTokenizer:
    settings = {name: value for name, value in tokenizer.init_kwargs.items() if name in TOKENIZER_SETTINGS}
    settings |= {"vocab": tokenizer.get_vocab(), "name_or_path": tokenizer.name_or_path}
    return ElmoTokenizer(**settings | changes)


def private_copy(model: Any) -> Any:
    """A biLM or a head with weights of its own, in the package's classes, with any pruning made permanent."""
    # Pruning leaves each masked weight as a computed tensor, which `deepcopy` refuses.
    tensors = [value for module in model.modules() for value in vars(module).values() if torch.is_tensor(value)]
    computed = {id(tensor): tensor.detach().clone() for tensor in tensors if not tensor.is_leaf}
    duplicate = copy.deepcopy(model, computed)
    for module in duplicate.modules():
        for name, _ in list(module.named_parameters(recurse=False)):
            if name.endswith("_orig") and hasattr(module, f"{name.removesuffix('_orig')}_mask"):
                prune.remove(module, name.removesuffix("_orig"))
    if isinstance(duplicate, ElmoPreTrainedModel):
        return duplicate

    head = head_of(model)
    with torch.device("meta"):
        own = (class_of(head) if head else ElmoModel)(ElmoConfig.from_dict(model.config.to_dict()))
    own.load_state_dict(duplicate.state_dict(), assign=True)
    return own
