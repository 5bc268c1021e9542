"""Write the word vectors that the bundled tagger starts from: its teacher's input embeddings, made short.

    python tools/ner_vectors.py OUTPUT_FILE

They say which words are surnames, towns or firms, also of words that the model-labelled text lacks.
"""

import sys
from pathlib import Path

import numpy as np
from ner_labels import TEACHER
from sklearn.decomposition import PCA
from transformers import AutoModelForTokenClassification, AutoTokenizer

SIZE = 64  # which takes 3 MB in half precision


def main() -> None:
    (output,) = sys.argv[1:]
    vocabulary = AutoTokenizer.from_pretrained(TEACHER).get_vocab()
    table = AutoModelForTokenClassification.from_pretrained(TEACHER).get_input_embeddings().weight.detach().numpy()
    words = sorted((word for word in vocabulary if word.isascii() and word.isalpha()), key=vocabulary.__getitem__)
    vectors = PCA(SIZE, svd_solver="full").fit_transform(table[[vocabulary[word] for word in words]])

    # A word without a vector gets that of its lower case. So "paris" serves "Paris" and "PARIS" too.
    by_spelling: dict[str, np.ndarray] = {}
    for word, vector in zip(words, vectors, strict=True):
        is_lower_case_free = word.lower() not in vocabulary and word.lower() not in by_spelling
        by_spelling[word.lower() if is_lower_case_free else word] = vector
    lines = (f"{word} {' '.join(f'{number:.4f}' for number in vector)}\n" for word, vector in by_spelling.items())
    Path(output).write_text("".join(lines), "utf-8")
    print(f"{len(by_spelling):,} words")


if __name__ == "__main__":
    main()
