import json
import runpy
import sys
from pathlib import Path

import pytest
from datasets import ClassLabel, Dataset, Features, List, Value
from transformers import pipeline

EXAMPLES = Path(__file__).parent.parent / "examples"
ROWS = [
    (["Ann", "Lee", "left", "Rome", "."], ["I-PER", "I-PER", "O", "I-LOC", "O"]),
    (["Oslo", "likes", "Bob"], ["I-LOC", "O", "I-PER"]),
]
QUICK = [
    "--do_train",
    "--do_eval",
    "--max_steps",
    60,
    "--learning_rate",
    0.03,
    "--mix_dropout",
    0,
    "--tagger_dropout",
    0,
]


@pytest.fixture
def run_ner(monkeypatch, tmp_path):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")

    def run(model, *arguments):
        arguments = [
            "--model_name_or_path",
            model,
            "--output_dir",
            tmp_path / "out",
            "--tagger_hidden_size",
            16,
            *arguments,
        ]
        monkeypatch.setattr(sys, "argv", ["run_ner.py", "--use_cpu", *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / "run_ner.py"), run_name="__main__")
        return json.loads((tmp_path / "out/eval_results.json").read_text())

    return run


def test_run_ner_trains_on_columns_and_its_folder_works_in_the_pipeline(run_ner, model_dir, tmp_path):
    text = "".join("".join(f"{word} {tag}\n" for word, tag in zip(*row, strict=True)) + "\n" for row in ROWS)
    train, dev = tmp_path / "train", tmp_path / "dev"
    train.write_text(text * 4)
    dev.write_text(text.replace("Oslo I-LOC", "Oslo I-NEW"))
    assert run_ner(model_dir, "--train_file", train, "--validation_file", dev, *QUICK)["eval_f1"] == 0.75
    assert run_ner(tmp_path / "out", "--validation_file", train, "--do_eval")["eval_f1"] == 1

    for strategy in ("simple", "first", "max", "average"):
        tagger = pipeline("token-classification", str(tmp_path / "out"), aggregation_strategy=strategy)
        found, _ = tagger(["Ann  Lee left Rome.", "Oslo likes Bob"], batch_size=2)
        spans = [(entity["entity_group"], entity["word"], entity["start"], entity["end"]) for entity in found]
        assert spans == [("PER", "Ann Lee", 0, 8), ("LOC", "Rome", 14, 18)]

    with pytest.raises(SystemExit, match="not a trained tagger"):
        run_ner(model_dir, "--validation_file", dev, "--do_eval")
    with pytest.raises(SystemExit, match="B-NEW"):
        run_ner(tmp_path / "out", "--train_file", dev, "--do_train")


def test_run_ner_trains_on_a_data_set(run_ner, trained_dir, tmp_path):
    features = Features(tokens=List(Value("string")), ner_tags=List(ClassLabel(names=["O", "I-PER", "I-LOC"])))
    table = Dataset.from_list([{"tokens": words, "ner_tags": tags} for words, tags in ROWS], features)
    for split in ("train", "validation"):
        table.to_parquet(tmp_path / "set" / f"{split}.parquet")
    assert run_ner(trained_dir, "--dataset_name", tmp_path / "set", "--use_crf", "false", *QUICK)["eval_f1"] == 1
