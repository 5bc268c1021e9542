"""A saved folder carries its code, and loads where this package is not installed."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

from running import assert_close
from transformers import AutoModelForTokenClassification, DataCollatorForTokenClassification, Trainer, TrainingArguments

import modeling_elmo.model

WITHOUT_THE_PACKAGE = """
import json, sys
sys.modules["modeling_elmo"] = None
from transformers import AutoModel, AutoModelForTokenClassification, AutoTokenizer, pipeline

base, tagger, again, text = sys.argv[1:]
results = []
for path, kind in ((base, AutoModel), (tagger, AutoModel), (tagger, AutoModelForTokenClassification)):
    tokenizer = AutoTokenizer.from_pretrained(path, trust_remote_code=True)
    model = kind.from_pretrained(path, trust_remote_code=True)
    results.append(model(**tokenizer(text, return_tensors="pt"))[0].tolist())
assert not any(weight.requires_grad for weight in model.elmo.parameters())
new = AutoModelForTokenClassification.from_pretrained(base, trust_remote_code=True, use_crf=True, tagger="bilstm")
assert new.mix.gamma.item() == 1 and not new.crf.transitions.any() and new.classifier.weight.abs().max() < 1

AutoModel.from_pretrained(base, trust_remote_code=True).save_pretrained(again)
tokenizer.save_pretrained(again)
assert len(pipeline("token-classification", again, trust_remote_code=True)(text)) == 5
print(json.dumps(results))
"""


def run_alone(code, folder, *arguments):
    environment = os.environ | {"HF_MODULES_CACHE": str(folder / "modules")}
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_converted_and_trainer_folders_load_without_the_package(model_dir, model, tokenizer, tmp_path):
    tagger = AutoModelForTokenClassification.from_pretrained(model_dir, tagger="bilstm", use_crf=True)
    trainer = Trainer(
        tagger,
        TrainingArguments(tmp_path, max_steps=2, learning_rate=0.1, use_cpu=True),
        train_dataset=[{**tokenizer("a b"), "labels": [-100, 0, 1, -100]}],
        data_collator=DataCollatorForTokenClassification(tokenizer),
        processing_class=tokenizer,
    )
    trainer.train()

    text = "It's a café."
    results = run_alone(WITHOUT_THE_PACKAGE, tmp_path, model_dir, tmp_path / "checkpoint-2", tmp_path / "again", text)
    batch = tokenizer(text, return_tensors="pt")
    assert_close([model(**batch)[0], model(**batch)[0], tagger.eval()(**batch)[0]], results)


EVERY_HEAD = """
import json, sys, torch
sys.modules["modeling_elmo"] = None
import transformers
from transformers.dynamic_module_utils import get_class_from_dynamic_module

results = []
for path in sys.argv[1:]:
    name = path.rpartition("/")[2]
    kind = get_class_from_dynamic_module(name, path) if "." in name else getattr(transformers, name.rstrip("_"))
    batch = transformers.AutoTokenizer.from_pretrained(path, trust_remote_code=True)("a b", "c d", return_tensors="pt")
    results.append(kind.from_pretrained(path, trust_remote_code=True)(**batch)[0].tolist())
print(json.dumps(results))
"""


def test_every_task_head_loads_without_the_package(model_dir, tokenizer, tmp_path):
    heads = {
        "AutoModelForSequenceClassification": (modeling_elmo.ElmoForSequenceClassification, {"classifier": "bcn"}),
        "AutoModelForSequenceClassification_": (modeling_elmo.ElmoForSequenceClassification, {"classifier": "esim"}),
        "AutoModelForQuestionAnswering": (modeling_elmo.ElmoForQuestionAnswering, {}),
        "modeling_roles.ElmoForSemanticRoleLabeling": (modeling_elmo.ElmoForSemanticRoleLabeling, {}),
        "modeling_coreference.ElmoForCoreference": (modeling_elmo.ElmoForCoreference, {}),
    }
    expected = []
    for name, (kind, settings) in heads.items():
        model = kind.from_pretrained(model_dir, head_size=4, elmo_at="both", **settings)
        for part in (model, tokenizer):
            part.save_pretrained(tmp_path / name)
        expected.append(model(**tokenizer("a b", "c d", return_tensors="pt"))[0])
    assert_close(expected, run_alone(EVERY_HEAD, tmp_path, *(tmp_path / name for name in heads)), 1e-4)


def test_the_carried_files_are_all_there_and_import_little(model_dir):
    files = [file for file in Path(modeling_elmo.model.__file__).parent.glob("*.py") if file.stem != "__init__"]
    assert {file.name for file in files} == {file.name for file in model_dir.glob("*.py")}
    imported = set()
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level != 1:
            imported.add("." * node.level + node.module)
    assert {name.split(".")[0] for name in imported} - sys.stdlib_module_names == {
        "torch",
        "transformers",
        "tokenizers",
        "numpy",
    }
