"""The model card of a task model. Whatever comes from the user's files stands in code blocks, as text."""

from pathlib import Path
from textwrap import indent
from typing import Any

import yaml

from ..formats.records import LabelledFile
from ..inference.evaluation import Evaluation
from ..loading.cards import architecture_section, as_code
from ..loading.locations import without_folders
from .preparation import Preparation
from .record import recordable

_PIPELINES = {"ner": "token-classification", "classification": "text-classification", "nli": "text-classification"}


def task_card(prepared: Preparation, evaluations: dict[str, Evaluation], choice: str, plots: list[str]) -> str:
    """`choice` says which of the run's models this is."""
    task, recipe = prepared.task.name, prepared.settings.as_recipe(prepared.model.config)
    if prepared.folds:  # whose head and penalty follow from the data
        recipe = recordable(prepared.settings.chosen) | {"seed": prepared.settings.training.seed}
    about: dict[str, Any] = {"library_name": "transformers", "tags": ["elmo", task]}
    if task in _PIPELINES:
        about["pipeline_tag"] = _PIPELINES[task]
    example = '("A first text.", "A second text.")' if 1 not in prepared.task.text_counts else '"A text."'
    scores = "".join(
        f"### {split.capitalize()}\n\n{indent(str(evaluation), '    ')}\n\n"
        for split, evaluation in evaluations.items()
    )
    images = "\n".join(f"![{Path(name).stem.replace('_', ' ')}]({name})" for name in plots)
    return f"""---
{yaml.safe_dump(about, sort_keys=False)}---

# An ELMo model for {task}

A task head on a bidirectional language model (Peters et al., 2018), trained by `elmo train {task}` of modeling-elmo.

```python
from modeling_elmo import Predictor

Predictor.from_pretrained(path)({example})
```

## Scores

In percent. {choice}

{scores}{images}

## Data

{as_code(_data(prepared))}

## Recipe

{as_code(without_folders(recipe))}
{architecture_section(prepared.model)}"""


def _data(prepared: Preparation) -> dict[str, Any]:
    unit = prepared.task.unit
    data: dict[str, Any] = {
        split: {"file": _names_of(file), unit: len(file.examples), "read_as": file.layout}
        for split, file in prepared.files.items()
    }
    source = "the training file" if prepared.train else "the model-labelled text"
    if prepared.valid:
        data.setdefault("validation", {"file": f"held out from {source}"})[unit] = len(prepared.valid)
    if prepared.train:
        data["train"]["used"] = len(prepared.train)
    if prepared.model.config.num_word_codes:
        data["word vectors"] = "those of elmo-ner, tuned from spaCy's en_core_web_lg, by Explosion (CC0)"
    if rehearsal := prepared.rehearsal:
        data["model-labelled by the starting model"] = {unit: len(rehearsal.sentences)}
    if distillation := prepared.distillation:
        data["model-labelled by the teacher"] = {"files": distillation.file_names, unit: len(distillation.examples)}
    return data


def _names_of(file: LabelledFile[Any]) -> str:
    return ", ".join(Path(part.name).name for part in file.parts or [file])
