"""Inference without torch: NumPy around the compiled kernel, for biLMs, taggers and pooling classifiers.

weights   A model's arrays, each checked against its config as it is taken
layers    Linear layers, the character CNN and biLSTMs
bilm      The two operations: encode words, and read them in context
heads     The embedding block, the tagger and the classifier, with word_vectors and crf
"""

from ..kernel import chosen_set, kernel_has_bfloat16


def runs_on_engine(precision: str) -> bool:
    if precision == "bfloat16":
        return kernel_has_bfloat16()
    return precision in ("float32", "int8") and chosen_set() is not None
