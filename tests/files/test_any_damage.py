"""Whatever is done to a good file, each reader gives a result or a message that names the file."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading_examples import (
    read_coreference,
    read_labelled,
    read_pairs,
    read_questions,
    read_roles,
    read_tagged,
    read_vectors,
)

from modeling_elmo import ElmoError, read_texts
from modeling_elmo.files.settings import read_yaml
from modeling_elmo.formats.senses import read_first_senses, read_senses
from modeling_elmo.formats.vocabulary import read_vocabulary

QUESTION = '{"question": "Q", "answers": [{"text": "b", "answer_start": 2}]}'
SAMPLES = {
    "columns": (read_tagged, "# note\nAnn B-PER\nLee I-PER\n\nGo O\n"),
    "conllu": (read_tagged, "1-2\tab" + "\t_" * 8 + "\n1\ta\ta\tX" + "\t_" * 6 + "\n"),
    "csv": (read_labelled, 'text,label\n"a, b",1\nc,2\n'),
    "tsv": (read_pairs, 'premise\thypothesis\tlabel\n"a\tb\t1\n'),
    "jsonl": (read_labelled, '{"text": "a", "label": 1}\n{"text": "b", "label": 2}\n'),
    "trees": (read_labelled, "(3 (2 a) (3 b))\n(1 c)\n"),
    "squad": (read_questions, f'{{"data": [{{"paragraphs": [{{"context": "a b", "qas": [{QUESTION}]}}]}}]}}'),
    "roles": (read_roles, "d 0 0 a (ARG0*\nd 0 1 b *)\nd 0 2 c (V*)\n"),
    "mentions": (read_coreference, "#begin\nd 0 0 a (0|(1)\nd 0 1 b 0)\n"),
    "vectors": (read_vectors, "2 2\na 0.1 0.2\nb 1e-3 -1\n"),
    "numbered": (read_tagged, "# global.columns = ID FORM NER\n1\ta\tB-X\n2\tb\tO\n\n1\tc\tO\n"),
    "tagged.csv": (read_tagged, "sentence,word,tag\n1,a,B-X\n,b,O\n"),
    "tagged.jsonl": (read_tagged, '{"tokens": ["a"], "tags": ["B-X"]}\n{"tokens": ["b"], "tags": ["O"]}\n'),
    "fasttext": (read_labelled, "__label__a b\n__label__c d\n"),
    "flat": (
        read_questions,
        '[{"question": "Q", "context": "a", "answers": {"text": ["a"], "answer_start": [0]}}]',
    ),
    **{
        f"texts.{kind}": (lambda path: list(read_texts(path)), text)
        for kind, text in {
            "csv": '1,"a, b"\n2,c d\n',
            "json": '[{"id": 1, "text": "a"}, {"text": ["b"]}]',
            "jsonl": '{"id": 1, "text": "a"}\n{"text": "b"}\n',
            "conll": "d 0 0 a O\nd 0 1 b B-X\n",
            "fasta": ">a b\nMK\n>c\nV\n",
        }.items()
    },
    "vocabulary": (read_vocabulary, "<S>\n</S>\nthe\n"),
    "recipe": (read_yaml, "a: 1e-3\nb: {c: [1, 2]}\nd: 2020-01-01\n"),
    "wordnet": (read_first_senses, "bank%1:14:00:: 1 2 0\nbank%1:17:00:: 2 1 0\n"),
    "semcor": (read_senses, '<c><s><wf lemma="a" lexsn="1:04:00::">a_b</wf><punc>.</punc></s></c>'),
}
noise = st.one_of(st.binary(max_size=2), st.text('\t\n "#()*,-:09[]{}²', max_size=3).map(str.encode))


@pytest.mark.parametrize("name", SAMPLES)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), noise), min_size=1, max_size=3))
def test_a_damaged_file_is_read_or_named(name, tmp_path_factory, edits):
    reader, text = SAMPLES[name]
    path, data = tmp_path_factory.getbasetemp() / f"damaged-{name}", text.encode()
    path.write_bytes(data)
    assert reader(path)
    for where, removed, added in edits:
        place = int(where * len(data))
        data = data[:place] + added + data[place + removed :]
    path.write_bytes(data)
    try:
        reader(path)
    except ElmoError as error:
        assert path.name in str(error)  # noqa: PT017
