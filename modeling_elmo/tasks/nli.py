"""Entailment: the classification of pairs, with ESIM."""

from dataclasses import dataclass
from typing import Any

from ..model.configuration_elmo import ElmoConfig
from ..readers.labelled import Wanted, wanted_premises
from .classification import Classification, LabelArguments
from .data_arguments import described


@dataclass
class EntailmentArguments(LabelArguments):
    premise_column_name: str | None = described("A name, or a number from 0. By default premise, SNLI's or SICK's.")
    hypothesis_column_name: str | None = None


class Entailment(Classification):
    Arguments = EntailmentArguments
    unit = "pairs"
    new_head = {
        "classifier": "esim",
        "elmo_at": "both",
        "head_size": 100,
        "head_dropout": 0.2,
        "mix_dropout": 0.2,
        "mix_l2": 0.001,
        "word_vector_size": 100,
    }

    @classmethod
    def wanted_texts(cls, data: Any, config: ElmoConfig | None) -> Wanted:
        return wanted_premises(data.premise_column_name, data.hypothesis_column_name)


TASK = Entailment
