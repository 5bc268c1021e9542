import pytest

from modeling_elmo.tasks.augmentation import suits_case_augmentation
from modeling_elmo.tasks.examples import TaggedSentence


@pytest.mark.parametrize(
    ("text", "suits"),
    [
        ("Ann/B-PER left/O Rome/B-LOC", True),
        ("The/DET cat/NOUN saw/VERB Rome/PROPN and/CCONJ the/DET dog/NOUN", True),
        ("the/O US/B-LOC told/O us/O so/O", False),
        ("The/TITLE cat/LOWER saw/LOWER NASA/UPPER", False),
        ("ann/B-PER left/O", False),
        ("M/H K/H V/C", False),
    ],
)
def test_case_is_augmented_unless_it_decides_the_label(text, suits):
    words, tags = zip(*(pair.split("/") for pair in text.split()), strict=True)
    assert suits_case_augmentation([TaggedSentence(list(words), list(tags))]) == suits
