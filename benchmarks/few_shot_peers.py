"""The peers of few_shot.py. Each trains on a file's examples, and gives a function that predicts for others."""

import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from modeling_elmo.tasks.examples import Labelled, TaggedSentence
from modeling_elmo.text.tag_schemes import spans_of

Example = TaggedSentence | Labelled
Predict = Callable[[Sequence[Example]], list]  # tags for a sentence, and a label for a text

_SPACY_UPDATES = 1000  # its default is at least 1,800, though it has fitted such a file long before
_BERT_EPOCHS = 10
_BERT_MAX_UPDATES = 400
_BERT_RATE = 1e-4
_BERT_BATCH_SIZES = {"ner": 8, "classification": 16}
_PREDICTED_AT_ONCE = 32


def train_spacy(vectors: str, task: str, examples: list[Any]) -> Predict:
    """`spacy train`, with the config that `spacy init config --optimize accuracy` writes. A tenth validates."""
    import spacy
    from spacy.cli.init_config import init_config
    from spacy.cli.train import train
    from spacy.tokens import Doc, DocBin, Span

    blank = spacy.blank("en")
    labels = sorted({example.label for example in examples}) if task == "classification" else []

    def annotated(example: Example) -> Doc:
        if isinstance(example, TaggedSentence):
            doc = Doc(blank.vocab, example.words)
            doc.set_ents([Span(doc, first, last + 1, label) for label, first, last in spans_of(example.tags)])
        else:
            doc = blank(str(example.texts[0]))
            doc.cats = {label: label == example.label for label in labels}
        return doc

    docs = list(map(annotated, random.Random(0).sample(examples, len(examples))))
    held_out = len(docs) // 10
    with tempfile.TemporaryDirectory() as folder:
        DocBin(docs=docs[held_out:]).to_disk(Path(folder, "train.spacy"))
        DocBin(docs=docs[:held_out]).to_disk(Path(folder, "dev.spacy"))
        config = init_config(pipeline=["ner" if task == "ner" else "textcat"], optimize="accuracy")
        config.to_disk(Path(folder, "config.cfg"))
        overrides = {f"paths.{split}": str(Path(folder, f"{split}.spacy")) for split in ("train", "dev")}
        train(
            Path(folder, "config.cfg"),
            folder,
            overrides=overrides | {"paths.vectors": vectors, "training.max_steps": _SPACY_UPDATES},
        )
        nlp = spacy.load(Path(folder, "model-best"))

    def tags_of(doc: Doc) -> list[str]:
        return [f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type_ else "O" for token in doc]

    def predict(others: Sequence[Any]) -> list:
        if task == "ner":
            return list(map(tags_of, nlp.pipe(Doc(nlp.vocab, example.words) for example in others)))
        return [max(doc.cats, key=doc.cats.__getitem__) for doc in nlp.pipe(example.texts[0] for example in others)]

    return predict


def train_bert(name: str, task: str, examples: list[Any]) -> Predict:
    """All its weights, by AdamW with a warm-up and a linear decay. It trains in bfloat16, and predicts in float32."""
    import transformers

    transformers.set_seed(0)
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
    if task == "ner":
        labels = sorted({tag for example in examples for tag in example.tags})
        model = transformers.AutoModelForTokenClassification.from_pretrained(name, num_labels=len(labels))
    else:
        labels = sorted({example.label for example in examples})
        model = transformers.AutoModelForSequenceClassification.from_pretrained(name, num_labels=len(labels))

    def encoded(batch: Sequence[Any]) -> transformers.BatchEncoding:
        texts = [example.words if task == "ner" else example.texts[0] for example in batch]
        return tokenizer(texts, is_split_into_words=task == "ner", padding=True, truncation=True, return_tensors="pt")

    def targets(batch: Sequence[Any], inputs: transformers.BatchEncoding) -> torch.Tensor:
        if task != "ner":
            return torch.tensor([labels.index(example.label) for example in batch])
        ids = torch.full_like(inputs["input_ids"], -100)
        for row, example in enumerate(batch):
            for word, position in _first_subwords(inputs, row).items():
                ids[row, position] = labels.index(example.tags[word])
        return ids

    batches = list(islice(_shuffled_batches(examples, _BERT_BATCH_SIZES[task]), _BERT_MAX_UPDATES))
    optimizer = torch.optim.AdamW(model.parameters(), _BERT_RATE, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
    model.train()
    for batch in batches:
        inputs = encoded(batch)
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(**inputs, labels=targets(batch, inputs)).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    model.eval()

    @torch.inference_mode()
    def predict(others: Sequence[Any]) -> list:
        predictions: list = [None] * len(others)
        by_length = sorted(range(len(others)), key=lambda number: len(str(others[number][0])))
        for start in range(0, len(others), _PREDICTED_AT_ONCE):
            numbers = by_length[start : start + _PREDICTED_AT_ONCE]
            inputs = encoded([others[number] for number in numbers])
            best = model(**inputs).logits.argmax(-1).tolist()
            for row, number in enumerate(numbers):
                if task == "ner":
                    tags = {word: labels[best[row][at]] for word, at in _first_subwords(inputs, row).items()}
                    predictions[number] = [tags.get(word, "O") for word in range(len(others[number].words))]
                else:
                    predictions[number] = labels[best[row]]
        return predictions

    return predict


def _first_subwords(inputs: Any, row: int) -> dict[int, int]:
    """The position of each word."""
    positions: dict[int, int] = {}
    for position, word in enumerate(inputs.word_ids(row)):
        if word is not None:
            positions.setdefault(word, position)
    return positions


def _shuffled_batches(examples: list[Example], size: int) -> Iterator[list[Example]]:
    draw = random.Random(0)
    for _ in range(_BERT_EPOCHS):
        shuffled = draw.sample(examples, len(examples))
        yield from (shuffled[start : start + size] for start in range(0, len(shuffled), size))
