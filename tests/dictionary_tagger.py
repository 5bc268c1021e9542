"""A tagger whose weights are set so that it finds the words of a list, exactly as spelt, and nothing else."""

import torch

from modeling_elmo import ElmoConfig, ElmoForTokenClassification, ElmoTokenizer
from modeling_elmo.finetuning.word_vectors import keys_and_rows

NAMES = {
    "PER": "Mira Holt José Silva Maria Schmidt John Miller Hill Long",
    "LOC": "Bonn Lisbon",
    "ORG": "Siemens",
}


def save_dictionary_tagger(folder, names=NAMES):
    """Each word's vector is its emissions. I- scores above B-, so that neighbours of one type make one entity."""
    tags = ["O", *(f"{prefix}-{kind}" for kind in names for prefix in "BI")]
    kinds = {word: kind for kind, words in names.items() for word in words.split()}
    table = torch.zeros(len(kinds), len(tags))
    for row, kind in enumerate(kinds.values()):
        table[row, tags.index(f"B-{kind}")] = 80
        table[row, tags.index(f"I-{kind}")] = 100

    tokenizer = ElmoTokenizer(task_rules=True)
    keys, rows = keys_and_rows(list(kinds), tokenizer)
    bilm = {"cell_size": 2, "projection_size": 2, "num_hidden_layers": 1, "char_filters": [[1, 2]]}
    vectors = {"word_vector_size": len(tags), "num_word_vectors": len(kinds), "num_word_keys": len(keys)}
    head = {"elmo_at": "none", "tagger": "linear", "use_crf": True, "num_hashed_vectors": 1}
    model = ElmoForTokenClassification(ElmoConfig(id2label=dict(enumerate(tags)), **bilm, **vectors, **head))
    hashed = torch.zeros(1, len(tags))
    model.word_vectors.load_state_dict({"table": table, "word_keys": keys, "rows": rows, "hashed": hashed})
    model.classifier.load_state_dict({"weight": torch.eye(len(tags)), "bias": 40 * torch.eye(len(tags))[0]})
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
