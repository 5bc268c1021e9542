"""Show that a word's vector follows its context: "bank" in two senses, and its nearest uses in a small text.

python examples/demo.py [MODEL]
"""

import shlex
import sys
from pathlib import Path

from modeling_elmo.cli import main as elmo

SENTENCES = ["They camped on the south bank of the river.", "The bank refused to lend them any more money."]


def main() -> None:
    model = sys.argv[1] if sys.argv[1:] else "mini-v3"
    corpus = Path(__file__).with_name("two_senses.txt")
    shown = corpus.relative_to(Path.cwd()) if corpus.is_relative_to(Path.cwd()) else corpus
    for sentence in SENTENCES:
        arguments = ["neighbors", sentence, "--word", "bank", "--corpus", str(shown), "--model", model]
        print(f"\n$ elmo {shlex.join(arguments)}")
        if status := elmo(arguments):
            sys.exit(status)


if __name__ == "__main__":
    main()
