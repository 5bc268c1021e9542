"""A saved folder carries its code, and loads where this package is not installed."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from kernel_settings import running_on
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
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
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
        "modeling_elmo_tagging.ElmoForSemanticRoleLabeling": (modeling_elmo.ElmoForSemanticRoleLabeling, {}),
        "modeling_elmo_coreference.ElmoForCoreference": (modeling_elmo.ElmoForCoreference, {}),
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
    assert all("elmo" in file.stem for file in files)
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


@pytest.mark.parametrize("way", ["model", "tokenizer", "convert"])
def test_a_users_file_of_the_same_name_is_kept_and_named(way, model, tokenizer, allenai_dir, tmp_path):
    def save():
        if way == "convert":
            modeling_elmo.convert(allenai_dir, tmp_path, overwrite=True)
        else:
            {"model": model, "tokenizer": tokenizer}[way].save_pretrained(tmp_path)

    (tmp_path / "elmo_ids.py").write_text("mine = 1\n")
    with pytest.warns(UserWarning, match="may be yours: elmo_ids.py"):
        save()
    save()
    assert [file.read_text() for file in tmp_path.glob("replaced-*/*")] == ["mine = 1\n"]


REMOTE_CODE = """
import json, sys
from transformers import AutoModelForPreTraining, AutoModelForTokenClassification, AutoTokenizer

path, text = sys.argv[1:]
kinds = AutoTokenizer, AutoModelForPreTraining, AutoModelForTokenClassification
tokenizer, model, tagger = (kind.from_pretrained(path, trust_remote_code=True) for kind in kinds)
assert all(type(part).__module__.startswith("transformers_modules") for part in (tokenizer, model, tagger))

from modeling_elmo import Embedder, Predictor, Scorer
for precision in ("float32", "bfloat16"):
    assert len(Predictor(tagger, tokenizer, precision=precision)(text)["tags"]) == 3
vectors = Embedder(model, tokenizer).embed([text])[0]
print(json.dumps([vectors.tolist(), Scorer(model, tokenizer).perplexity([text]).mean]))
"""


def test_the_package_takes_models_that_carried_code_has_built(trained_dir, tmp_path):
    text = "the cat purrs"
    vectors = modeling_elmo.Embedder.from_pretrained(trained_dir).embed([text])[0]
    with running_on("off"):  # as carried code is: for so large a perplexity, the tolerance is its last bit
        perplexity = modeling_elmo.Scorer.from_pretrained(trained_dir).perplexity([text]).mean
    assert_close([vectors, perplexity], run_alone(REMOTE_CODE, tmp_path, trained_dir, text), 1e-3)


WITHOUT_PRIVATE_TORCH = """
import json, sys, torch, transformers.modeling_utils

class Gone:
    def __getattr__(self, name):
        raise AttributeError(name)

def fail(*arguments, **options):
    raise RuntimeError("this operator has changed")

def take_away():
    if sys.argv[1] == "missing":
        torch.ops.mkldnn = Gone()
    else:
        torch.ops.mkldnn._linear_pointwise = torch.ops.mkldnn._is_mkldnn_bf16_supported = fail
        fail.default = fail
    torch.ops.aten.sigmoid_backward = torch.ops.aten.tanh_backward = torch.ops.aten.hardtanh_backward = fail
    torch.lstm = torch.cpu.get_capabilities = fail

if sys.argv[1] == "missing":
    take_away()
from modeling_elmo import ElmoConfig, ElmoModel, ElmoTokenizer, Embedder
from modeling_elmo.model.elmo_lstm import Lstm

torch.manual_seed(0)
model, texts = ElmoModel(ElmoConfig.from_preset("mini", cell_clip=0.1)), ["a b c d e f g h i", "j k"] * 20
embedder, lstm = Embedder(model, ElmoTokenizer()), Lstm(3, 4)  # whose weights are packed by now
if sys.argv[1] == "failing":
    take_away()
model(**ElmoTokenizer()(texts, padding=True, return_tensors="pt")).last_hidden_state.square().mean().backward()
results = [weight.grad.flatten()[:500] for weight in model.parameters()]
results.append(lstm._run_torch_lstm(torch.ones(2, 3), [1, 1], torch.zeros(1, 4), torch.zeros(1, 4))[0])
print(json.dumps([result.tolist() for result in (*results, embedder.embed(texts)[0])]))
"""


def test_missing_or_failing_private_operators_give_the_same_results(tmp_path):
    expected = run_alone(WITHOUT_PRIVATE_TORCH, tmp_path, "whole")
    for way in ("missing", "failing"):
        assert_close(run_alone(WITHOUT_PRIVATE_TORCH, tmp_path, way), expected)


IN_WORKERS = """
import json, sys, torch
sys.modules["modeling_elmo"] = None
from datasets import Dataset
from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(sys.argv[1], trust_remote_code=True)
torch.set_num_threads(2)
(torch.ones(1 << 22) + 1).sum()  # which starts the threads that a forked child would wait for
table = Dataset.from_dict({"text": ["a few words " * 50] * 200})
print(json.dumps(len(table.map(lambda rows: tokenizer(rows["text"]), batched=True, num_proc=2)[0]["char_ids"])))
"""


def test_the_carried_tokenizer_needs_no_fork_hook(model_dir, tmp_path):
    assert not any("register_at_fork" in file.read_text(encoding="utf-8") for file in model_dir.glob("*.py"))
    assert run_alone(IN_WORKERS, tmp_path, model_dir) == 152
