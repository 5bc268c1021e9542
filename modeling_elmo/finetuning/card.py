"""The model card of a task model. Whatever comes from the user's files stands in code blocks, as text."""

from pathlib import Path
from textwrap import indent

import yaml

from ..inference.evaluation import Evaluation
from ..loading.cards import architecture_section, as_code
from ..tasks.examples import LabelledFile
from .preparation import TaskRun
from .stored_runs import public_settings

_PIPELINES = {"ner": "token-classification", "classification": "text-classification", "nli": "text-classification"}


def task_card(run: TaskRun, evaluations: dict[str, Evaluation], choice: str, plots: list[str]) -> str:
    """`choice` says which of the run's models this is."""
    task = run.task.name
    about: dict[str, object] = {"library_name": "transformers", "tags": ["elmo", task]}
    if task in _PIPELINES:
        about["pipeline_tag"] = _PIPELINES[task]
    example = '("A first text.", "A second text.")' if 1 not in run.task.text_counts else '"A text."'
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

{as_code(_data(run))}

## Recipe

With the same files, `elmo train {task} --config` repeats the run from these settings.

{as_code(public_settings(run.config))}
{architecture_section(run.model)}"""


def _data(run: TaskRun) -> dict[str, object]:
    unit = run.task.unit
    data = run.data
    splits: dict[str, dict[str, object]] = {
        split: {"file": _names_of(file), unit: len(file.examples), "read_as": file.read_as}
        for split, file in data.files.items()
    }
    source = "the training file" if data.train else "the model-labelled text"
    if data.valid:
        splits.setdefault("validation", {"file": f"held out from {source}"})[unit] = len(data.valid)
    if data.folds and not data.valid:
        splits["validation"] = {"file": f"{len(data.folds)} folds of {source}"}
    if data.train:
        splits["train"]["used"] = len(data.train)
    described: dict[str, object] = dict(splits)
    if run.model.config.num_word_codes:
        described["word vectors"] = "those of elmo-ner, tuned from spaCy's en_core_web_lg, by Explosion (CC0)"
    if data.rehearsal_text:
        described["model-labelled by the starting model"] = {unit: len(data.rehearsal_text)}
    if distillation := data.distillation:
        described["model-labelled by the teacher"] = {
            "files": distillation.file_names,
            unit: len(distillation.examples),
        }
    return described


def _names_of(file: LabelledFile) -> str:
    return ", ".join(Path(part.name).name for part in file.inputs)
