"""Predictions as an annotation tool imports them, for people to correct. `elmo train` reads these files too."""

from typing import Any

from .records import TextRecord

Result = dict[str, Any]

_CONTROL = {"from_name": "label", "to_name": "text"}  # as in Label Studio's template for named entities


def doccano_item(record: TextRecord, result: Result) -> Result:
    """doccano is written in JavaScript, so it counts UTF-16 units. It keeps any other keys as metadata."""
    text = _text_of(record)
    labels: list[object] = list(_labels_of(result))
    for entity in result.get("entities", ()):
        start, end = (len(text[: entity[edge]].encode("utf-16-le", "surrogatepass")) // 2 for edge in ("start", "end"))
        labels.append([start, end, entity["label"]])
    return record.names | {"text": text, "label": labels, "Comments": []}


def label_studio_item(record: TextRecord, result: Result) -> Result:
    regions = []
    for entity in result.get("entities", ()):
        value = {key: entity[key] for key in ("start", "end", "text")} | {"labels": [entity["label"]]}
        regions.append(_CONTROL | {"type": "labels", "value": value, "score": entity.get("score")})
    if labels := _labels_of(result):
        regions.append(_CONTROL | {"type": "choices", "value": {"choices": labels}})
    data = record.names | {"text": _text_of(record)}
    return {"data": data, "predictions": [{"model_version": "modeling-elmo", "result": regions}]}


def _text_of(record: TextRecord) -> str:
    return record.text if isinstance(record.text, str) else " ".join(record.text)


def _labels_of(result: Result) -> list[str]:
    if result.get("label") is not None:
        return [result["label"]]
    return result.get("labels", [])
