"""Short ways to read each task's examples, for tests."""

from modeling_elmo.formats.inputs import open_file
from modeling_elmo.formats.options import LayoutOptions
from modeling_elmo.formats.sniff.vectors import sniff_vectors
from modeling_elmo.formats.word_vectors import read_word_vectors
from modeling_elmo.tasks.data_arguments import DataArguments
from modeling_elmo.tasks.task import task_named


def open_for(task, path, text=None, label=None, **flags):
    arguments = DataArguments(text_column_name=text, label_column_name=label, **flags)
    return task_named(task).read(str(path), arguments, None, labels_optional=False)


def open_tagged(path, **flags):
    return open_for("ner", path, **flags)


def open_labelled(path, **flags):
    return open_for("classification", path, **flags)


def read_tagged(path, **flags):
    return open_tagged(path, **flags).examples


def read_labelled(path, **flags):
    return open_labelled(path, **flags).examples


def read_pairs(path):
    return open_for("nli", path).examples


def read_questions(path):
    return open_for("qa", path).examples


def read_roles(path):
    return open_for("srl", path).examples


def read_coreference(path):
    return open_for("coref", path).examples


def read_vectors(path, encoding=None):
    vectors = read_word_vectors(path, sniff_vectors(path, encoding), lambda *_: True)
    return {word: row.tolist() for word, row in vectors.items()}


def open_to_predict(path, schema, **flags):
    return open_file(path, LayoutOptions(**flags), schema, verbatim=True)
