"""What a model is: in a few fields for `elmo info`, and as a model card."""

from typing import Any

import yaml

from ..model.elmo_ids import NUM_BYTE_IDS
from ..model.modeling_elmo_bilm import ElmoPreTrainedModel

SIGNATURE = "A bidirectional language model (Peters et al., 2018), saved by modeling-elmo."


def describe(model: ElmoPreTrainedModel) -> dict[str, Any]:
    config = model.config
    bilm = model.base_model
    characters = "bytes" if config.num_characters == NUM_BYTE_IDS else "code points"
    fields = {
        "class": type(model).__name__,
        "origin": config.origin or "not recorded",
        "parameters": model.num_parameters(),
        "bilm_parameters": sum(weight.numel() for weight in bilm.parameters()),
        "reads": [characters] * bool(config.char_filters) + ["words"] * bool(config.word_embedding_size),
        "vector_size": config.hidden_size,
        "layers": config.num_hidden_layers,
        "cells": config.cell_size,
        "projection": config.projection_size,
        "filters": config.num_filters,
        "highway_layers": config.num_highway_layers if config.char_filters else 0,
        "cell_clip": config.cell_clip,
        "projection_clip": config.projection_clip if config.use_lstm_projection else None,
        "vocabulary": config.vocab_size,
        "softmax": hasattr(model, "softmax"),
        "start_state": "warm" if any(state.any() for state in bilm.buffers()) else "zero",
    }
    return fields | ({"learned_mixes": list(config.learned_mixes)} if config.learned_mixes else {})


def model_card(model: ElmoPreTrainedModel, title: str = "An ELMo model", sections: str = "") -> str:
    return f"""---
library_name: transformers
pipeline_tag: feature-extraction
tags: [elmo]
---

# {title}

{SIGNATURE}

```python
from transformers import AutoModel, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(path, trust_remote_code=True)
model = AutoModel.from_pretrained(path, trust_remote_code=True)
layers = model(**tokenizer("A sentence.", return_tensors="pt"), output_hidden_states=True).hidden_states
```
{sections}{architecture_section(model)}"""


def architecture_section(model: ElmoPreTrainedModel) -> str:
    return f"\n## Architecture\n\n{as_code(describe(model))}\n"


def as_code(values: dict[str, Any]) -> str:
    """An indented block, which nothing in a file's name can end."""
    text = yaml.safe_dump(values, allow_unicode=True, sort_keys=False)
    return "\n".join("    " + line for line in text.splitlines())
