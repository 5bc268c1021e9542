"""Time train, evaluate, predict and redact, from the command line and from Python, on few texts and on many.

    python benchmarks/interfaces.py --text news-00.txt.gz [--counts 10 100000]

The file has a sentence a line. The bundled tagger labels it, so the scores mean nothing. Each figure is the time of a
whole process.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from machine import describe_machine

from modeling_elmo import read_texts

_TEXTS = "open('texts.txt', encoding='utf-8').read().splitlines()"
_JOBS = {
    "predict": (
        "predict ner texts.txt --output-format doccano --output labelled.jsonl",
        f"elmo.Predictor.from_pretrained('ner').predict({_TEXTS})",
    ),
    "redact": ("redact texts.txt --output redacted.txt", f"list(elmo.Redactor.from_pretrained().stream({_TEXTS}))"),
    "evaluate": ("evaluate ner labelled.jsonl", None),
    "train": (
        "train ner --train labelled.jsonl --output-dir model --overwrite",
        "import pandas; elmo.train('ner', pandas.read_json('labelled.jsonl', lines=True), 'model', overwrite=True)",
    ),
}


def seconds(arguments: list[str], folder: str) -> str:
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return f"{time.perf_counter() - began:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--text", nargs="+", required=True)
    parser.add_argument("--counts", type=int, nargs="+", default=[10, 100_000])
    parser.add_argument("--skip", nargs="+", default=[], choices=["redact", "evaluate", "train"])
    args = parser.parse_args()

    print(f"{describe_machine()}\n\n| Texts | Job | Command, seconds | Python, seconds |\n|---|---|---|---|")
    for count in args.counts:
        lines = (f"{record.text}\n" for path in args.text for record in read_texts(path, format="lines"))
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "texts.txt").write_text("".join(islice(lines, count)), "utf-8")
            for job, (command, code) in _JOBS.items():
                if job in args.skip:
                    continue
                of_command = seconds(["-m", "modeling_elmo", *command.split()], folder)
                of_python = seconds(["-c", f"import modeling_elmo as elmo; {code}"], folder) if code else "None"
                print(f"| {count:,} | {job} | {of_command} | {of_python} |", flush=True)


if __name__ == "__main__":
    main()
