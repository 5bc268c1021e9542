"""The libraries that people use beside transformers. The task pipelines are in test_examples.py."""

import copy
import os
import pickle
import subprocess
import sys

import pytest
import torch
from datasets.fingerprint import Hasher
from peft import LoraConfig, PeftModel, get_peft_model
from running import SENTENCES, assert_close
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

from modeling_elmo import ElmoConfig, ElmoModel, Embedder, convert

TEXTS = ["The bank of the river.", "Go"]

MAP = """
import numpy as np, sys, torch
from datasets import Dataset
from modeling_elmo import Embedder

embedder = Embedder.from_pretrained(sys.argv[1])
texts = [f"Sentence {i} is one of a great many that are all much alike." for i in range(600)]
expected = embedder.embed(texts, pooling="mean")  # so the threads have started before the fork
table = Dataset.from_dict({"text": texts})
ids = table.map(lambda rows: embedder.tokenizer(rows["text"]), batched=True, num_proc=2)
assert ids[599]["char_ids"] == embedder.tokenizer(texts[599])["char_ids"].tolist()
vectors = table.map(lambda rows: {"vector": embedder.embed(rows["text"], pooling="mean")}, batched=True, num_proc=2)
assert np.allclose(list(vectors["vector"]), expected, atol=1e-5)
"""


def test_the_feature_extraction_pipeline_gives_the_top_layer(model_dir, model, tokenizer):
    features = pipeline("feature-extraction", str(model_dir))(TEXTS, return_tensors=True)
    assert_close(features, [model(**tokenizer(text, return_tensors="pt"))[0] for text in TEXTS])


def test_sentence_transformers_pools_trains_and_saves(model_dir, model, tokenizer, tmp_path):
    encoder = SentenceTransformer(str(model_dir), device="cpu")
    means = [model(**tokenizer(text, return_tensors="pt"))[0][0].mean(0) for text in TEXTS]
    assert_close(list(encoder.encode(TEXTS)), means)
    encoder.train()(encoder.preprocess(TEXTS))["sentence_embedding"].square().sum().backward()
    torch.optim.SGD(encoder.parameters(), 0.1).step()
    assert abs(encoder.encode(TEXTS)[0] - means[0].detach().numpy()).max() > 1e-3
    encoder.save(str(tmp_path))
    assert_close(SentenceTransformer(str(tmp_path), device="cpu").encode(TEXTS), encoder.encode(TEXTS))


def test_sentence_transformers_gets_the_vectors_that_a_sentence_encoder_was_trained_for(tmp_path):
    texts = [*TEXTS, ""]
    expected = Embedder.from_pretrained("mini-v3").embed(texts, pooling="mean")
    convert("mini-v3", tmp_path / "converted")
    for part in (AutoModel, AutoTokenizer):
        part.from_pretrained("mini-v3").save_pretrained(tmp_path / "saved")
    SentenceTransformer(model_name_or_path="mini-v3").save(str(tmp_path / "its-own"))
    for name in ("mini-v3", *tmp_path.iterdir()):
        assert_close(list(SentenceTransformer(str(name), device="cpu").encode(texts)), expected, 1e-4)

    encoder = SentenceTransformer("mini-v3", device="cpu").train()
    encoder(encoder.preprocess(texts))["sentence_embedding"].square().sum().backward()
    assert all(weight.grad.isfinite().all() for weight in encoder.parameters())


def test_a_head_on_a_sentence_encoder_is_no_sentence_transformer(tmp_path):
    AutoModelForSequenceClassification.from_pretrained("mini-v3").save_pretrained(tmp_path)
    assert not (tmp_path / "modules.json").exists()


def test_lora_trains_saves_and_merges(model_dir, tokenizer, tmp_path):
    torch.manual_seed(0)
    base = AutoModelForSequenceClassification.from_pretrained(model_dir, mix_dropout=0.0)
    fresh, batch = copy.deepcopy(base), tokenizer(TEXTS, padding=True, return_tensors="pt")
    targets = ["from_input", "from_hidden", "projection"]
    model = get_peft_model(base, LoraConfig(r=2, target_modules=targets, modules_to_save=["mix", "classifier"]))
    optimizer = torch.optim.Adam(model.train().parameters(), 0.05)
    for _ in range(10):
        optimizer.zero_grad()
        model(**batch, labels=torch.tensor([0, 1])).loss.backward()
        optimizer.step()
    assert all(weight.any() for name, weight in model.named_parameters() if "lora_B" in name)
    assert base.mix.modules_to_save["default"].weights.any()

    logits = model.eval()(**batch).logits
    assert logits.argmax(1).tolist() == [0, 1]
    model.save_pretrained(tmp_path)
    loaded = PeftModel.from_pretrained(fresh, tmp_path)
    assert_close([loaded(**batch).logits, loaded.merge_and_unload()(**batch).logits], [logits, logits], 1e-4)


def test_datasets_maps_in_several_processes(model_dir):
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", MAP, model_dir], env=environment, check=True, timeout=600)  # if it hangs


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "int8"])
def test_an_embedder_pickles_and_keeps_its_fingerprint(precision, tokenizer):
    config = ElmoConfig.from_preset("mini")
    embedder, other = (Embedder(ElmoModel(config), tokenizer, device="cpu", precision=precision) for _ in range(2))
    fingerprint, vectors = Hasher.hash(embedder), embedder.embed(SENTENCES)
    assert Hasher.hash(embedder) == fingerprint != Hasher.hash(other)
    assert_close(pickle.loads(pickle.dumps(embedder)).embed(SENTENCES), vectors, 0)
