"""Make a bundled model, in modeling_elmo/bundled/NAME/, from a finished run.

    python tools/bundle.py NAME RUN_DIR VALID_FILE [OTHER_DOMAIN_FILE]

The weights are stored in half precision. The card is tools/cards/NAME.md, with the parts that it names, the scores of
the stored weights, and any account that the run gives of its data and recipe. A tagger will meet all kinds of text, so
its temperature lies a third of the way from the one that suits VALID_FILE to the one that suits another domain's file.
"""

import json
import sys
from pathlib import Path
from statistics import geometric_mean
from textwrap import indent

import torch

from modeling_elmo import (
    ElmoEmbeddingBlock,
    ElmoForTokenClassification,
    ElmoTokenizer,
    Predictor,
    Scorer,
    bundled_model,
)
from modeling_elmo.files.reading import read_lines
from modeling_elmo.finetuning import calibration
from modeling_elmo.inference.evaluation import evaluate_file
from modeling_elmo.loading.cards import architecture_section, model_card
from modeling_elmo.loading.folders import load_as_saved, save, write_folder
from modeling_elmo.model.modeling_elmo_bilm import ElmoPreTrainedModel
from modeling_elmo.pretraining.report import score_table
from modeling_elmo.tasks.ner import Tagging
from modeling_elmo.tasks.summary import unmentioned_types

CARDS = Path(__file__).with_name("cards")
# Every install downloads them all, and the wheel must stay under 100 MB.
MAX_BYTES = {"mini": 15_000_000, "mini-v2": 28_000_000, "mini-v3": 28_000_000, "ner": 20_000_000}


def store_in_half_precision(model: ElmoPreTrainedModel, tokenizer: ElmoTokenizer, folder: Path) -> None:
    save(torch.nn.Module.half(model), tokenizer, folder)
    for file in folder.glob("*.py"):  # the code is the package's own
        file.unlink()
    config = json.loads((folder / "config.json").read_text()) | {"dtype": "float32"}  # what it loads as
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")


def fit_temperature(model: ElmoEmbeddingBlock, tokenizer: ElmoTokenizer, paths: list[str]) -> None:
    temperatures = []
    for path in paths:
        file = Tagging.read_file(path)
        task = Tagging(model.config, tokenizer)
        task.unscored_types = unmentioned_types(task, file)
        temperatures.append(calibration.fit_temperature(task, [calibration.HeldOut(model, file.examples)]))
    model.config.temperature = round(geometric_mean([temperatures[0], *temperatures]), 3)


def card_text(name: str, scores: str) -> str:
    parts = {path.stem: path.read_text("utf-8").strip() for path in (CARDS / "parts").glob("*.md")}
    return (CARDS / f"{name}.md").read_text("utf-8").format(scores=scores, **parts)


def account_of_run(run: Path) -> str:
    """The sections on data and recipe, if `elmo pretrain` or `elmo train` has written a card."""
    card = run / "README.md"
    if not card.exists():
        return ""
    _, heading, rest = card.read_text("utf-8").partition("\n## Data\n")
    return heading + rest.partition("\n## Architecture")[0]


def main() -> None:
    name, run, valid, *other_domains = sys.argv[1:]
    model, tokenizer = load_as_saved(run)
    model.config.origin = f"elmo-{name}, bundled with modeling-elmo"
    is_tagger = isinstance(model, ElmoForTokenClassification)
    if is_tagger:
        model.config.freeze_word_vectors = True  # for whoever trains it further
        fit_temperature(model, tokenizer, [valid, *other_domains])
    account = account_of_run(Path(run))

    with write_folder(bundled_model(name)) as tmp_path:
        store_in_half_precision(model, tokenizer, tmp_path)
        if is_tagger:
            scores = indent(str(evaluate_file(Predictor.from_pretrained(tmp_path), valid, {})), "    ")
            card = card_text(name, scores) + account + architecture_section(model)
        else:
            scores = score_table(Scorer.from_pretrained(tmp_path).perplexity(map(str.split, read_lines(valid))))
            card = model_card(model, f"elmo-{name}", "\n" + card_text(name, scores) + account)
        (tmp_path / "README.md").write_text(card, "utf-8")
        if (size := sum(file.stat().st_size for file in tmp_path.iterdir())) > MAX_BYTES[name]:
            sys.exit(f"The model takes {size:,} bytes, and the package allows {MAX_BYTES[name]:,}.")
    print(f"{size:,} bytes\n{scores}")


if __name__ == "__main__":
    main()
