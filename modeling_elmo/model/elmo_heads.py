"""The table of heads. Loading, registration, prediction and the command all read it, so it imports no torch."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    # transformers copies the files that a saved class's source imports. Naming the heads here
    # puts them all into every saved folder, so that any of them can be loaded from it.
    from .modeling_elmo_answering import ElmoForQuestionAnswering as ElmoForQuestionAnswering
    from .modeling_elmo_bilm import ElmoForLanguageModeling as ElmoForLanguageModeling
    from .modeling_elmo_classification import ElmoForSequenceClassification as ElmoForSequenceClassification
    from .modeling_elmo_coreference import ElmoForCoreference as ElmoForCoreference
    from .modeling_elmo_tagging import ElmoForSemanticRoleLabeling as ElmoForSemanticRoleLabeling
    from .modeling_elmo_tagging import ElmoForTokenClassification as ElmoForTokenClassification


class Head(NamedTuple):
    """
    Attributes:
        name: Of its class.
        file: The module in this folder that defines it.
        auto_class: The class of transformers that builds it, if there is one.
        tasks: Those that train it. The first also predicts with it.
        weight: How the name of a weight begins that no other head has. A saved subclass is recognised by it.
    """

    name: str
    file: str
    auto_class: str | None
    tasks: tuple[str, ...]
    weight: str


HEADS = (
    Head("ElmoForLanguageModeling", "modeling_elmo_bilm", "AutoModelForPreTraining", (), "softmax."),
    # The role labeller has a `classifier` too, so it must be tried before the tagger.
    Head("ElmoForSemanticRoleLabeling", "modeling_elmo_tagging", None, ("srl",), "flag."),
    Head(
        "ElmoForTokenClassification",
        "modeling_elmo_tagging",
        "AutoModelForTokenClassification",
        ("ner",),
        "classifier.",
    ),
    Head(
        "ElmoForSequenceClassification",
        "modeling_elmo_classification",
        "AutoModelForSequenceClassification",
        ("classification", "nli"),
        "head.classifier.",
    ),
    Head(
        "ElmoForQuestionAnswering", "modeling_elmo_answering", "AutoModelForQuestionAnswering", ("qa",), "start_scores."
    ),
    Head("ElmoForCoreference", "modeling_elmo_coreference", None, ("coref",), "pair_scorer."),
)

TASKS = {task: head for head in HEADS for task in head.tasks}


def head_of(model: object) -> Head | None:
    """The head that a model is, or is a subclass of. Names are compared, as a folder's own code has its own classes."""
    names = {kind.__name__ for kind in type(model).__mro__}
    return next((head for head in HEADS if head.name in names), None)
