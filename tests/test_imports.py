import subprocess
import sys
from pathlib import Path

import pytest


def imported_by(*arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_loading_and_embedding_need_neither_datasets_nor_evaluate(model_dir):
    code = f"""
import modeling_elmo, transformers
transformers.AutoModel.from_pretrained({str(model_dir)!r})
transformers.AutoTokenizer.from_pretrained({str(model_dir)!r})
modeling_elmo.Embedder.from_pretrained({str(model_dir)!r}).embed(["A b."])
"""
    assert imported_by("-c", code) & {"torch", "datasets", "evaluate"} == {"torch"}


@pytest.mark.parametrize("program", [["-m", "modeling_elmo"], [Path(sys.executable).with_name("elmo")]])
def test_help_does_not_wait_for_torch(program):
    assert imported_by(*program, "embed", "--help") & {"argparse", "torch", "transformers"} == {"argparse"}
