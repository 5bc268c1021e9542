"""Which examples are held out, and how long a run is."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_elmo import ElmoError
from modeling_elmo.finetuning.plots import confusion_counts
from modeling_elmo.finetuning.preparation import total_updates
from modeling_elmo.finetuning.splits import groupings, hold_out
from modeling_elmo.inference.evaluation import Evaluation


def split(examples, seed=0):
    """Each example is its document, its label and its number."""
    choices = groupings([document for document, *_ in examples], None, "file")
    parts, _ = hold_out(choices, [[label] for _, label, _ in examples], seed, "file")
    return tuple([examples[number] for number in part] for part in parts)


@given(st.lists(st.integers(1, 5), min_size=12, max_size=40), st.integers(0, 9))
def test_whole_documents_are_held_out_and_every_label_stays_in_training(sizes, seed):
    examples = [(document, "ab"[i % 2], i) for document, size in enumerate(sizes) for i in range(size)]
    examples.append((0, "rare", 9))
    train, valid = split(examples, seed)
    assert sorted(train + valid) == sorted(examples)
    assert not {example[0] for example in train} & {example[0] for example in valid}
    assert {example[1] for example in train} == {example[1] for example in examples}
    assert 0.1 * len(examples) <= len(valid) < 0.1 * len(examples) + 5
    assert split(examples, seed) == (train, valid)


def test_one_document_is_split_by_the_seed_and_one_example_is_refused():
    examples = [(0, "a", i) for i in range(50)]
    assert len(split(examples)[1]) == 5
    assert split(examples, 1) != split(examples, 2)
    with pytest.raises(ElmoError, match="--valid"):
        split(examples[:1])


@pytest.mark.parametrize(
    ("rows", "min_updates", "updates"), [(14_041, 500, 2634), (1000, 500, 500), (40, 500, 200), (40, 0, 12)]
)
def test_a_small_file_gets_more_epochs_to_reach_min_updates(rows, min_updates, updates):
    sizes = {"train_batch_size": 32, "world_size": 1, "gradient_accumulation_steps": 1}
    assert total_updates(SimpleNamespace(max_steps=-1, num_train_epochs=6, **sizes), rows, min_updates) == updates


def test_a_span_with_other_ends_is_both_missed_and_spurious():
    gold, predicted = {(0, 1): "PER", (3, 3): "LOC"}, {(0, 0): "PER", (3, 3): "ORG"}
    counts = confusion_counts(Evaluation([], [], {}, gold, predicted, {}, {}))
    assert counts == {("PER", None): 1, (None, "PER"): 1, ("LOC", "ORG"): 1}
