import pytest

from modeling_elmo.tasks import score_answers, score_clusters, score_roles


@pytest.mark.parametrize(
    ("guess", "truths", "exact", "f1"),
    [
        ("The  Cat's mat.", ["rug", "cats mat"], 1, 1),
        ("a red red mat", ["red mat and rug", "dog"], 0, 4 / 7),  # 2 words shared, of 3 and 4
        ("theatre", ["atre"], 0, 0),
        ("", ["mat"], 0, 0),
    ],
)
def test_an_answer_is_scored_against_its_best_reference(guess, truths, exact, f1):
    scores = score_answers([guess, "right"], [truths, ["right"]])
    assert scores == pytest.approx({"exact_match": (exact + 1) / 2, "f1": (f1 + 1) / 2})


def test_roles_count_whole_spans_and_not_the_verb():
    gold = [["B-ARG0", "I-ARG0", "B-V", "B-ARG1", "B-ARGM-TMP"]]
    guess = [["B-ARG0", "O", "B-V", "B-ARG1", "O"]]
    assert score_roles(guess, gold) == pytest.approx({"precision": 1 / 2, "recall": 1 / 3, "f1": 2 / 5})


def test_clusters_are_scored_by_the_three_metrics_with_documents_apart():
    a, b, c, d = ((i, i) for i in range(4))
    # MUC: 2 of 3 links, no wrong one. B³: recall 1/2, precision 1. CEAF: one match of 2/3, for 1 and 2 clusters.
    expected = {"muc": 4 / 5, "b_cubed": 2 / 3, "ceaf": 4 / 9}
    expected["f1"] = sum(expected.values()) / 3
    assert score_clusters([[[a, b], [c, d]]], [[[a, b, c, d]]]) == pytest.approx(expected)
    assert score_clusters([[[a, b]], []], [[], [[a, b]]])["f1"] == 0
