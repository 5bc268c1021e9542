"""Score redaction on labelled tickets, and time it, beside Presidio's defaults.

    python benchmarks/redaction.py [--tickets benchmarks/tickets.txt] [--thresholds 0.05 0.3] [--presidio] [--scaling]

A ticket is clean if no letter or digit of its personal data is left. --presidio needs presidio-analyzer,
presidio-anonymizer and spaCy's en_core_web_lg.
"""

import argparse
import os
import re
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from machine import describe_machine

from modeling_elmo import Redactor
from modeling_elmo.formats.records import Field
from modeling_elmo.text.patterns import PATTERNS

Spans = list[tuple[int, int]]
Finder = Callable[[list[str]], list[Spans]]

TURNS = 5
# Repeated, each of these makes a careless regex take quadratic time or worse.
HOSTILE_UNITS = (
    *("a", "A", "1", " ", "\n", ".", "a.", "a@", "a-", "Aa", "1 ", "1-", "1.", "0 ", "1:", "+1", "(1", "=", "=?", "a/"),
    *("Aa ", "1 Aa ", "DE89 ", "www.", "http://", "password ", "account 1", "address: 1", "1 May ", "a (dot) ", "Aa1+"),
    "Content-Transfer-Encoding: base64\n",
    "Content-Transfer-Encoding: quoted-printable=\n",
)


class Ticket(NamedTuple):
    text: str
    personal: set[int]  # the places of those characters


def read_tickets(path: Path) -> list[Ticket]:
    """Each follows a line of three hyphens, and has its personal data in double braces."""
    tickets = []
    for marked in path.read_text("utf-8").split("---\n")[1:]:
        text = ""
        personal: set[int] = set()
        for number, part in enumerate(re.split(r"\{\{|\}\}", marked.strip())):
            if number % 2:
                personal.update(range(len(text), len(text) + len(part)))
            text += part
        tickets.append(Ticket(text, personal))
    return tickets


def load_elmo(threshold: float | None = None) -> Finder:
    redactor = Redactor.from_pretrained(threshold=threshold, device="cpu")

    def find(texts: list[str]) -> list[Spans]:
        found = [findings.mentions[0] for findings in redactor.find([Field(text)] for text in texts)]
        for text, mentions in zip(texts, found, strict=True):
            redactor.replace(text, mentions)
        return [[(start, end) for start, end, _ in mentions] for mentions in found]

    return find


def load_presidio() -> Finder:
    os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""  # it would download that list, of which it has a copy
    from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine
    from presidio_anonymizer import AnonymizerEngine

    analyzer = BatchAnalyzerEngine(AnalyzerEngine())
    anonymizer = AnonymizerEngine()

    def find(texts: list[str]) -> list[Spans]:
        found = analyzer.analyze_iterator(texts, "en", batch_size=len(texts))
        for text, results in zip(texts, found, strict=True):
            anonymizer.anonymize(text, results)
        return [[(result.start, result.end) for result in results] for results in found]

    return find


def score(tickets: list[Ticket], found: list[Spans]) -> tuple[int, float]:
    """The number of clean tickets, and the share of the other words that are changed."""
    clean = changed = others = 0
    for (text, personal), spans in zip(tickets, found, strict=True):
        replaced = {place for span in spans for place in range(*span)}
        clean += not any(text[place].isalnum() for place in personal - replaced)
        words = [range(*word.span()) for word in re.finditer(r"\S*\w\S*", text)]
        harmless = [word for word in words if personal.isdisjoint(word)]
        others += len(harmless)
        changed += sum(not replaced.isdisjoint(word) for word in harmless)
    return clean, changed / others


def seconds_of(load: Callable[[], Finder], texts: list[str], batch_size: int) -> float:
    """With a new model, whose caches are cold but for one warm-up text."""
    find = load()
    find(["Ann Lee, ann@example.com, +44 20 7946 0000, 1 High Street, 2 May 2020"])
    began = time.perf_counter()
    for start in range(0, len(texts), batch_size):
        find(texts[start : start + batch_size])
    return time.perf_counter() - began


def scaling() -> None:
    """How much longer the patterns take on ten times the text, for the input on which that ratio is worst."""
    redactor = Redactor.from_pretrained(types=list(PATTERNS))

    def seconds(unit: str, length: int) -> float:
        text = unit * (length // len(unit)) + " 1"
        return min(timeit.repeat(lambda: redactor(text), number=1, repeat=3))

    ratio, unit = max((seconds(unit, 50_000) / seconds(unit, 5_000), unit) for unit in HOSTILE_UNITS)
    print(f"Ten times the text takes at most {ratio:.1f} times as long, with {unit!r} repeated.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tickets", type=Path, default=Path(__file__).with_name("tickets.txt"))
    parser.add_argument("--thresholds", nargs="+", type=float, default=[])
    parser.add_argument("--presidio", action="store_true")
    parser.add_argument("--scaling", action="store_true", help="only check that the patterns take linear time")
    args = parser.parse_args()
    if args.scaling:
        scaling()
        return

    tickets = read_tickets(args.tickets)
    texts = [ticket.text for ticket in tickets]
    sides: dict[str, Callable[[], Finder]] = {"elmo redact": load_elmo}
    sides |= {f"--threshold {each}": partial(load_elmo, each) for each in args.thresholds}
    if args.presidio:
        sides["Presidio"] = load_presidio

    columns = ["", "Clean", "Other words replaced", "Tickets a second", "One a call"]
    print(f"{describe_machine()}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name, load in sides.items():
        clean, changed = score(tickets, load()(texts))
        seconds = [median(seconds_of(load, texts, size) for _ in range(TURNS)) for size in (len(texts), 1)]
        speeds = " | ".join(f"{len(texts) / each:,.0f}" for each in seconds)
        print(f"| {name} | {clean} of {len(tickets)} | {changed:.1%} | {speeds} |", flush=True)


if __name__ == "__main__":
    main()
