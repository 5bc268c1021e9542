"""Make the bundled model, modeling_elmo/storage/mini/, from a finished run of configuration/pretrain/mini.yaml.

    python tools/bundle.py RUN_DIR VALID_FILE

The weights are stored in half precision, and the card's scores are those of the stored weights.
"""

import json
import sys
import tempfile
from pathlib import Path

import torch

from modeling_elmo import ElmoForLanguageModeling, Scorer
from modeling_elmo.files.reading import read_lines
from modeling_elmo.files.writing import write_whole
from modeling_elmo.pretraining.report import score_table
from modeling_elmo.storage.cards import model_card
from modeling_elmo.storage.loading import load, save
from modeling_elmo.storage.locations import BUNDLED

MOST_BYTES = 20_000_000

ABOUT = """
It comes with the package, and `elmo convert mini DIR` copies it to a folder for the lines above.

**It is far weaker than the published ELMo models.** They are four to thirty times its size. The original read the
One Billion Word Benchmark ten times, and reaches a perplexity of 39.7 among 793,471 words. To get one, run
`elmo convert small elmo-small`, or name `medium`, `original` or `5.5b`. This one is for trying the package, for study,
and for English tasks where speed matters most.

## Scores

On held-out shard 0 of the One Billion Word Benchmark. {scores}

## Corpora

| Text | Words | Made by | Licence |
|---|---|---|---|
| News: held-out shards 1 to 49 of the One Billion Word Benchmark, from the WMT 2011 News Crawl | 7,635,183 | Chelba et al., 2013 | Not stated for the text; the benchmark's scripts are Apache-2.0 |
| The Open American National Corpus: travel guides, non-fiction, government documents, PLOS | 3,089,685 | Ide and Suderman | Not stated in the copy used; the ANC publishes it for unrestricted use |
| Film reviews, in lower case: the polarity data set 2.0, without its labels | 1,504,400 | Pang and Lee, 2004 | CC BY 4.0 |
| Wikipedia: the validation and test parts of WikiText-2 | 105,631 | Merity et al., 2016, and Wikipedia's authors | Not stated in the copy used; published under CC BY-SA |

The publishers' terms were not checked against their sites. The text is split as Moses splits it. Sentences that also
stand in the validation text, or in the development or test sets of the documented tasks, were removed. The model
reflects the views and biases of this text, and must not be scored on the benchmark's other held-out shards.

## Data
"""  # noqa: E501


def main() -> None:
    run, valid = Path(sys.argv[1]), sys.argv[2]
    model, tokenizer = load(ElmoForLanguageModeling, run)
    model.config.origin = "elmo-mini, bundled with modeling-elmo"
    with write_whole(BUNDLED, folder=True) as draft, tempfile.TemporaryDirectory() as scratch:
        save(torch.nn.Module.half(model), tokenizer, Path(scratch))
        for name in ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"):  # but no code
            (draft / name).write_bytes(Path(scratch, name).read_bytes())
        config = json.loads((draft / "config.json").read_text()) | {"dtype": "float32"}  # what it loads as
        (draft / "config.json").write_text(json.dumps(config, indent=2) + "\n")

        score = Scorer.from_pretrained(draft).perplexity(map(str.split, read_lines(valid)))
        training = (run / "README.md").read_text("utf-8").partition("## Data\n")[2].partition("\n## Architecture")[0]
        card = model_card(model, "elmo-mini", ABOUT.format(scores=score_table(score)) + training)
        (draft / "README.md").write_text(card, "utf-8")
        if (size := sum(file.stat().st_size for file in draft.iterdir())) > MOST_BYTES:
            sys.exit(f"The model takes {size:,} bytes, and the package allows {MOST_BYTES:,}.")
    print(f"{size:,} bytes, perplexity {score.mean:.1f}")


if __name__ == "__main__":
    main()
