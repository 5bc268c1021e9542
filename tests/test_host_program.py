"""Using the package changes nothing else in the program that imports it."""

import logging
import subprocess
import sys

from modeling_elmo import read_texts


def run(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_long_cell_is_read_and_the_limit_of_csv_stays(tmp_path):
    (tmp_path / "a.csv").write_text(f'text,label\n"{"word " * 100_000}",1\n')
    code = """
import csv, sys
before = csv.field_size_limit()
from modeling_elmo import read_texts
(record,) = read_texts(sys.argv[1])
assert len(record.text) > before == csv.field_size_limit()
"""
    run(code, tmp_path / "a.csv")


def test_other_models_keep_their_pipeline():
    run("""
from transformers.pipelines import PIPELINE_REGISTRY, TokenClassificationPipeline
before = dict(PIPELINE_REGISTRY.supported_tasks["token-classification"])
import modeling_elmo, transformers
modeling_elmo.ElmoModel
assert PIPELINE_REGISTRY.supported_tasks["token-classification"] == before
sizes = dict(hidden_size=4, num_hidden_layers=1, num_attention_heads=1, intermediate_size=4)
bert = transformers.BertForTokenClassification(transformers.BertConfig(**sizes))
assert type(transformers.pipeline("ner", bert, tokenizer=transformers.BertTokenizer())) is TokenClassificationPipeline
assert type(transformers.pipeline("ner", "ner")) is not TokenClassificationPipeline
""")


def test_a_forked_child_that_uses_no_model_keeps_its_threads():
    run("""
import os, torch, modeling_elmo
modeling_elmo.ElmoModel
torch.set_num_threads(2)
if not (child := os.fork()):
    os._exit(torch.get_num_threads())
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2
""")


def test_the_logger_silences_the_messages(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("text,label\nA fine film,1\n")
    list(read_texts(tmp_path / "a.csv"))
    assert "read as a table" in capsys.readouterr().err
    logger = logging.getLogger("modeling_elmo")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        list(read_texts(tmp_path / "a.csv"))
    finally:
        logger.setLevel(level)
    assert not capsys.readouterr().err
