"""Rasa's training data: YAML with each intent's examples, whose entities are marked up as in [Bonn](LOC)."""

import json
import re
from collections.abc import Iterator

import yaml

from ..errors import ElmoError
from .cells import Cell
from .records import Row
from .source import Source

_ENTITY = re.compile(r"\[(?P<text>[^\[\]]+)\](?:\((?P<type>[^():]+)(?::[^()]*)?\)|(?P<json>\{[^{}]*\}))")


def read_rasa(source: Source) -> Iterator[Row]:
    """A row for each example. Synonyms, regular expressions and lookup tables are passed over."""
    try:
        items = yaml.load("\n".join(source.lines()), yaml.BaseLoader)["nlu"]
        examples = [(item["intent"], text) for item in items if "intent" in item for text in _texts(item["examples"])]
        rows = [_cells(text) | {"label": intent} for intent, text in examples]
    except (yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ElmoError(f"{source.name} is not Rasa's training data: {' '.join(str(error).split()):.200}") from error
    return (Row(place, cells) for place, cells in enumerate(rows, 1))


def _texts(examples: Cell) -> list[str]:
    if isinstance(examples, list):  # the form with metadata
        return [example["text"].strip() for example in examples]
    return [line.strip().removeprefix("-").strip() for line in examples.splitlines() if line.strip()]


def _cells(marked_up: str) -> dict[str, Cell]:
    text = ""
    entities = []
    done = 0
    for match in _ENTITY.finditer(marked_up):
        text += marked_up[done : match.start()]
        entities.append(
            [len(text), len(text) + len(match["text"]), match["type"] or json.loads(match["json"])["entity"]]
        )
        text += match["text"]
        done = match.end()
    return {"text": text + marked_up[done:], "entities": entities}
