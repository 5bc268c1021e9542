"""The tensors that every model takes from the tokenizer: what they must be, and which positions count."""

import torch
from torch import Tensor

from .characters import PADDING
from .configuration_elmo import ElmoConfig
from .private_torch import is_being_traced
from .word_ids import UNK_ID


def known_ids(config: ElmoConfig, word_ids: Tensor) -> Tensor:
    """The ids as the biLM reads them: words that a task added to the vocabulary are unknown to it."""
    return word_ids.long().masked_fill(word_ids >= config.vocab_size, UNK_ID)


def checked_mask(
    config: ElmoConfig, input_ids: Tensor | None, attention_mask: Tensor | None, char_ids: Tensor | None
) -> Tensor:
    """`mask_of`, for the fast forward pass, which refuses to be traced."""
    if is_being_traced():
        raise RuntimeError(
            "This forward pass chooses its work by the values in each batch, so it cannot be traced. Export "
            "modeling_elmo.PlainElmo(model) in its place, or run `elmo export MODEL DIR --format onnx`."
        )
    return mask_of(config, input_ids, attention_mask, char_ids)


def mask_of(
    config: ElmoConfig, input_ids: Tensor | None, attention_mask: Tensor | None, char_ids: Tensor | None
) -> Tensor:
    """The (B, T) mask of the positions to read. Raises a ValueError if the model lacks an input that it needs."""
    width = config.max_characters_per_token
    if config.char_filters:
        if char_ids is None:
            raise ValueError(
                "ELMo reads characters, but got no char_ids. Pass all that the tokenizer returns, as in "
                "model(**batch). If the tokenizer returns none, it is not an ElmoTokenizer: `import "
                "modeling_elmo` before you load it, or load it with trust_remote_code=True. "
                'spacy-transformers drops char_ids: in spaCy, use nlp.add_pipe("elmo") instead.'
            )
        if char_ids.dim() != 3 or char_ids.shape[2] != width:
            raise ValueError(
                f"char_ids must have shape (batch, words, {width}), but has {tuple(char_ids.shape)}. "
                "Use the tokenizer that was saved with this model, with return_tensors='pt'."
            )
    if config.word_embedding_size and input_ids is None:
        raise ValueError("This model reads word ids, but got no input_ids. Call it as model(**batch).")

    if attention_mask is not None:
        mask = attention_mask.bool()
    elif char_ids is not None:
        mask = char_ids[:, :, 0] != PADDING
    else:
        assert input_ids is not None
        mask = torch.ones_like(input_ids, dtype=torch.bool)
    for name, ids in (("input_ids", input_ids), ("char_ids", char_ids)):
        if ids is not None and ids.shape[:2] != mask.shape:
            raise ValueError(f"{name} has shape {tuple(ids.shape)}, but the mask has {tuple(mask.shape)}.")
    return mask
