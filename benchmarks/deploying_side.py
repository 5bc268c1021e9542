"""One contestant of deploying.py, in a process of its own. It imports nothing but what that contestant needs."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Sentence = str | list[str]
Job = Callable[[list[Any]], list[Any]]  # from sentences to their layers, or their tags

_BERT_BATCH = 32


def _job_of(model: Any) -> Job:
    if hasattr(model, "embed"):
        return lambda sentences: model.embed(sentences, "all")
    return lambda sentences: [result["tags"] for result in model.stream([(each,) for each in sentences])]


def with_package(path: str, is_tagger: bool, precision: str = "float32", **_: Any) -> Job:
    import modeling_elmo

    kind = modeling_elmo.Predictor if is_tagger else modeling_elmo.Embedder
    return _job_of(kind.from_pretrained(path, device="cpu", precision=precision))


def with_onnx(path: str, threads: int, **_: Any) -> Job:
    sys.path.insert(0, path)
    return _job_of(__import__("elmo_onnx").load(path, threads=threads))


def with_spacy(path: str, processes: int = 1, **_: Any) -> Job:
    sys.modules["torch"] = None  # type: ignore[assignment]  # which spaCy would import, and not use
    import spacy
    from spacy.tokens import Doc

    nlp = spacy.load(path, exclude=["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"])

    def tag(sentences: list[Sentence]) -> list[Any]:
        texts = [each if isinstance(each, str) else Doc(nlp.vocab, each) for each in sentences]
        return [doc.ents for doc in (nlp.pipe(texts, n_process=processes) if len(texts) > 1 else map(nlp, texts))]

    return tag


def with_bert(path: str, **_: Any) -> Job:
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(path)
    model = AutoModelForTokenClassification.from_pretrained(path)

    @torch.inference_mode()
    def tag(sentences: list[Sentence]) -> list[Any]:
        ordered = sorted(sentences, key=len)
        tags = []
        for start in range(0, len(ordered), _BERT_BATCH):
            batch = ordered[start : start + _BERT_BATCH]
            inputs = tokenizer(batch, is_split_into_words=isinstance(batch[0], list), padding=True, return_tensors="pt")
            tags += model(**inputs).logits.argmax(2).tolist()
        return tags

    return tag


SIDES: dict[str, Callable[..., Job]] = {
    "package": with_package,
    "onnx": with_onnx,
    "spacy": with_spacy,
    "bert": with_bert,
}


def main() -> None:
    """Prints its peak memory when it has its first result, and then the words a second of each kind of work."""
    plan = json.loads(sys.argv[1])
    SIDES[plan["kind"]](**plan)(["Ada Okafor left Siemens for Buenos Aires."])
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    print(int(peak.split()[1]) / 1024, flush=True)

    corpus = json.loads(Path(plan["corpus"]).read_text())[:: plan["every"]]
    speeds = []
    results = []
    for as_given in (" ".join, list):
        for lists, size in ((corpus[:: plan["every_single"]], 1), (corpus, len(corpus))):
            job, sentences = SIDES[plan["kind"]](**plan), list(map(as_given, lists))  # a job that knows no word yet
            began = time.perf_counter()
            results = [job(sentences[start : start + size]) for start in range(0, len(sentences), size)]
            speeds.append(sum(map(len, lists)) / (time.perf_counter() - began))
    print(json.dumps(speeds), flush=True)

    if plan["kind"] in ("package", "onnx"):
        import numpy as np

        np.save(plan["results"], np.concatenate(results[0], axis=0 if plan["is_tagger"] else 1))


if __name__ == "__main__":
    main()
