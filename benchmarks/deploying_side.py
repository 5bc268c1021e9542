"""One contestant of deploying.py, in a process of its own. It imports nothing but what that contestant needs."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Sentences = list[list[str]]
Job = Callable[[Sentences], list[Any]]  # gives each sentence's layers, or its tags

_BERT_BATCH = 32


def with_torch(path: str, is_tagger: bool, threads: int) -> Job:
    from modeling_elmo import Embedder, Predictor

    if not is_tagger:
        embedder = Embedder.from_pretrained(path, device="cpu")
        return lambda sentences: embedder.embed(sentences, "all")
    predictor = Predictor.from_pretrained(path, device="cpu")
    return lambda sentences: [r["tags"] for r in predictor.stream(map(" ".join, sentences), pretokenized=True)]


def with_onnx(path: str, is_tagger: bool, threads: int) -> Job:
    sys.path.insert(0, path)
    model = __import__("elmo_onnx").load(path, threads=threads)
    if not is_tagger:
        return lambda sentences: model.embed(sentences, "all")
    return lambda sentences: [result["tags"] for result in model.predict(map(" ".join, sentences), pretokenized=True)]


def with_spacy(path: str, is_tagger: bool, threads: int) -> Job:
    import spacy
    from spacy.tokens import Doc

    nlp = spacy.load(path, exclude=["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"])
    return lambda sentences: [doc.ents for doc in nlp.pipe(Doc(nlp.vocab, words) for words in sentences)]


def with_bert(path: str, is_tagger: bool, threads: int) -> Job:
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(path), AutoModelForTokenClassification.from_pretrained(path)

    @torch.inference_mode()
    def tag(sentences: Sentences) -> list[Any]:
        ordered, tags = sorted(sentences, key=len), []
        for start in range(0, len(ordered), _BERT_BATCH):
            batch = ordered[start : start + _BERT_BATCH]
            inputs = tokenizer(batch, is_split_into_words=True, padding=True, return_tensors="pt")
            tags += model(**inputs).logits.argmax(2).tolist()
        return tags

    return tag


SIDES = {"torch": with_torch, "onnx": with_onnx, "spacy": with_spacy, "bert": with_bert}


def main() -> None:
    """Prints its peak memory when it has its first result, and then its speeds."""
    plan = json.loads(Path(sys.argv[1]).read_text())

    def load() -> Job:
        return SIDES[plan["side"]](plan["path"], plan["is_tagger"], plan["threads"])

    job = load()
    job(plan["singles"][:1])
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    print(int(peak.split()[1]) / 1024, flush=True)

    began = time.perf_counter()
    for words in plan["singles"]:
        job([words])
    single_seconds = time.perf_counter() - began
    job = load()  # which knows no word yet
    began = time.perf_counter()
    results = job(plan["corpus"])
    print(json.dumps([single_seconds, time.perf_counter() - began]), flush=True)

    if plan["side"] in ("torch", "onnx"):
        import numpy as np

        np.save(plan["results"], np.concatenate(results, axis=0 if plan["is_tagger"] else 1))


if __name__ == "__main__":
    main()
