"""Score sentence embeddings on similarity and clustering, and time them.

    python benchmarks/similarity.py --pairs stsb-en-dev.csv --classes banking-dev.csv \\
        --encoders sentence-transformers/all-MiniLM-L6-v2

A file of pairs has two texts and a score, and gets Spearman's correlation of the cosines. A file of classes gets the
V-measure of k-means with as many clusters as classes. TF-IDF is fitted on each file's own texts.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from machine import describe_machine
from scipy.stats import spearmanr
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import v_measure_score
from sklearn.preprocessing import normalize

from modeling_elmo import Embedder
from modeling_elmo.tasks.classification import Classification, Entailment
from modeling_elmo.tasks.examples import Labelled

Encoder = Callable[[list[str]], np.ndarray]

TURNS = 3
KMEANS_STARTS = 3


def load_tfidf() -> Encoder:
    return lambda texts: TfidfVectorizer(dtype=np.float32).fit_transform(texts).toarray()


def load_elmo(name: str, precision: str) -> Encoder:
    embedder = Embedder.from_pretrained(name, device="cpu", precision=precision)
    return lambda texts: np.stack(embedder.embed(texts, pooling="mean"))


def load_sentence_transformer(name: str) -> Encoder:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name, device="cpu")
    return lambda texts: model.encode(texts)


def texts_of(examples: list[Labelled]) -> list[str]:
    return [str(text) for texts, _ in examples for text in texts]


def spearman(encode: Encoder, pairs: list[Labelled]) -> float:
    vectors = normalize(encode(texts_of(pairs)))
    cosines = (vectors[0::2] * vectors[1::2]).sum(1)
    return spearmanr(cosines, [float(str(score)) for _, score in pairs]).statistic


def v_measure(encode: Encoder, examples: list[Labelled]) -> float:
    labels = [label for _, label in examples]
    kmeans = KMeans(len(set(labels)), n_init=KMEANS_STARTS, random_state=0)
    return v_measure_score(labels, kmeans.fit_predict(normalize(encode(texts_of(examples)))))


def sentences_a_second(encode: Encoder, texts: list[str]) -> float:
    began = time.perf_counter()
    encode(texts)
    return len(texts) / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pairs", nargs="+", required=True, help="the first file's distinct texts are also timed")
    parser.add_argument("--classes", nargs="*", default=[])
    parser.add_argument("--bilms", nargs="*", default=["mini", "mini-v2", "mini-v3"], help="the last also in int8")
    parser.add_argument("--encoders", nargs="*", default=[], help="sentence-transformers or model2vec models")
    args = parser.parse_args()

    pairs = [Entailment.read_file(path).examples for path in args.pairs]
    classes = [Classification.read_file(path).examples for path in args.classes]
    loaders: dict[str, Callable[[], Encoder]] = {"TF-IDF": load_tfidf}
    loaders |= {name: partial(load_elmo, name, "float32") for name in args.bilms}
    loaders |= {f"{name}, int8": partial(load_elmo, name, "int8") for name in args.bilms[-1:]}
    loaders |= {name: partial(load_sentence_transformer, name) for name in args.encoders}

    timed = list(dict.fromkeys(texts_of(pairs[0])))
    # Each turn loads anew, so that no word cache is warm.
    turns = [{name: sentences_a_second(load(), timed) for name, load in loaders.items()} for _ in range(TURNS)]

    columns = ["", *(Path(path).name for path in (*args.pairs, *args.classes)), "Sentences a second"]
    print(f"{describe_machine()}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name, load in loaders.items():
        encode = load()
        scores = [spearman(encode, each) for each in pairs] + [v_measure(encode, each) for each in classes]
        cells = " | ".join(f"{100 * score:.1f}" for score in scores)
        print(f"| {name} | {cells} | {median(turn[name] for turn in turns):,.0f} |", flush=True)


if __name__ == "__main__":
    main()
