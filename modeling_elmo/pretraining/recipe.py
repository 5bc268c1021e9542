"""Every choice that decides what a pre-training run makes."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from ..errors import ElmoError
from ..files.settings import Settings, check_keys, parse_settings, read_recipe, rules_of
from ..model.configuration_elmo import PRESETS, ElmoConfig
from ..model.elmo_fields import setting
from ..model.elmo_settings import ElmoSettings
from ..model.elmo_splitting import SPLITTERS
from .sources import Patterns, check_patterns

# These may change when a run is resumed. Any other would make it a different run.
ADJUSTABLE = (
    "max_steps",
    "epochs",
    "micro_batch_words",
    "save_steps",
    "save_minutes",
    "keep_checkpoints",
    "eval_steps",
    "eval_sentences",
    "log_steps",
)

_SHARE: dict[str, Any] = {"at_least": 0, "at_most": 1}
_SET_BY_THE_RUN = ("vocab_size", "num_characters", "format_version", "origin", "learned_mixes")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """docs/pretraining.md explains each setting."""

    size: str = setting("mini", choices=tuple(PRESETS))
    model: dict[str, Any] = field(default_factory=dict)  # changes to the size's `ElmoConfig`
    splitter: str = setting("moses", choices=SPLITTERS)
    pretokenized: bool = False
    vocab_size: int = setting(30_000, at_least=4)  # which includes three markers
    min_count: int = setting(2, above=0)
    word_vectors: str | None = None  # to start from
    teacher: str | None = None  # whose word vectors are learnt
    sentence_teacher: str | None = None
    teacher_precision: Literal["float32", "bfloat16", "float16"] = "float32"
    sources: Patterns = field(default_factory=dict)
    lower_case_share: float = setting(0.0, **_SHARE)  # of the sentences, read so while their true words are predicted
    upper_case_share: float = setting(0.0, **_SHARE)
    misspelt_share: float = setting(0.0, **_SHARE)

    epochs: float = setting(1.0, above=0)
    max_steps: int | None = setting(None, above=0)  # in place of `epochs`
    batch_words: int = setting(1024, above=0)  # of one update, over all processes
    micro_batch_words: int = setting(4096, above=0)  # of one forward pass
    sorted_batches: int = setting(8, above=0)
    window: int = setting(128, above=0)
    negatives: int = setting(1024, above=0)
    seed: int = setting(0, at_least=0)

    optimizer: Literal["adam", "adagrad", "muon"] = "adam"
    learning_rate: float | None = setting(None, above=0)
    warmup_steps: int = setting(50, at_least=0)
    decay_share: float = setting(0.5, **_SHARE)
    weight_decay: float = setting(0.0, at_least=0)
    max_grad_norm: float = setting(1.0, above=0)
    loss_scale: float = setting(1.0, above=0)
    softmax_only_share: float = setting(0.2, **_SHARE)

    save_steps: int = setting(1000, above=0)
    save_minutes: float | None = setting(None, above=0)  # since the last checkpoint, after which the next is due
    keep_checkpoints: int = setting(3, above=0)
    eval_steps: int = setting(1000, above=0)
    eval_sentences: int = setting(1000, above=0)
    log_steps: int = setting(50, above=0)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(**parse_settings(settings, rules_of(cls)))

    def __post_init__(self) -> None:
        if self.lower_case_share + self.upper_case_share > 1:
            raise ElmoError("lower_case_share and upper_case_share must add up to at most 1.")
        if self.has_teacher and self.window < 2:
            raise ElmoError("With a teacher, window must be at least 2.")
        check_patterns(self.sources)
        check_keys(self.model, [name for name in rules_of(ElmoSettings) if name not in _SET_BY_THE_RUN])
        self.config(self.vocab_size)

    @property
    def has_teacher(self) -> bool:
        return bool(self.teacher or self.sentence_teacher)

    def config(self, vocab_size: int) -> ElmoConfig:
        try:
            return ElmoConfig.from_preset(self.size, **self.model, vocab_size=vocab_size)
        except ValueError as error:
            raise ElmoError(f"model: {error}") from error

    def check_continues(self, earlier: Self) -> None:
        for name, value in asdict(self).items():
            if name not in ADJUSTABLE and value != getattr(earlier, name):
                raise ElmoError(
                    f"This run began with {name} = {getattr(earlier, name)!r}, so it cannot be resumed with {value!r}. "
                    "To train on with other settings, start a new run with --from."
                )


def read_pretraining_recipe(path: str) -> Settings:
    """A file's settings, checked."""
    settings = read_recipe(path, rules_of(Recipe))
    try:
        Recipe.of(settings)
    except ElmoError as error:
        raise ElmoError(f"{path}: {error}") from error
    return settings
