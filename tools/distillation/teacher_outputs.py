"""Have the tagging teacher read the whole corpus.

    python tools/distillation/teacher_outputs.py WORK_DIR TAGGING_TEACHER

It writes each word's tag probabilities (tags.npy) and contextual vector (vectors.npy).
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from corpus import DEVICE, Corpus
from tagging_teacher import TAGS, load_tokenizer, subwords_of, tune_cuda
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoModelForTokenClassification, PreTrainedModel

LAYER_DEPTHS = (10 / 24, 14 / 24, 18 / 24)  # of the layers whose sum is a sub-word's state
VECTOR_SIZE = 256
VECTOR_RMS = 28  # as stored, in int8
BATCH_SUBWORDS = 98_304
MAX_POSITIONS = 512
SAMPLE_WORDS = 600_000  # to fit the projection
MAX_SAMPLE_POSITIONS = 100
PRIOR_COUNT = 50  # shrinks the mean of a rare position towards that of all positions
ROWS_TO_COPY = 1 << 22  # at once, from the device to the file


class SubwordBatch(NamedTuple):
    places: Tensor  # (N,) of the words in the corpus
    subword_counts: Tensor  # (N,)
    input_ids: Tensor  # (B, T)


def ranges(starts: Tensor, lengths: Tensor) -> Tensor:
    """The concatenation of arange(start, start + length) for each pair."""
    shifts = (starts - lengths.cumsum(0) + lengths).repeat_interleave(lengths)
    return shifts + torch.arange(len(shifts), device=DEVICE)


class SubwordCorpus:
    """The corpus as a teacher reads it."""

    def __init__(self, corpus: Corpus, teacher: str) -> None:
        self.corpus = corpus
        self.tokenizer = load_tokenizer(teacher)
        subwords = subwords_of(self.tokenizer, corpus.words)
        self.subwords = torch.tensor([subword for word in subwords for subword in word], device=DEVICE)
        self.counts = torch.tensor(list(map(len, subwords)), device=DEVICE)
        totals = F.pad(self.counts[corpus.ids].cumsum(0), (1, 0))
        self.sentence_sizes = totals[corpus.starts + corpus.lengths] - totals[corpus.starts]

    def batches(self, share: float = 1.0) -> Iterator[SubwordBatch]:
        """A batch's sentences have equally many sub-words, so none needs a mask."""
        starts = self.corpus.starts
        first_subwords = self.counts.cumsum(0) - self.counts
        for size in self.sentence_sizes.unique().tolist():
            is_drawn = torch.rand(len(self.sentence_sizes), device=DEVICE) < share
            drawn = ((self.sentence_sizes == size) & is_drawn).nonzero()[:, 0]
            if not len(drawn):
                continue
            for sentences in drawn.split(BATCH_SUBWORDS // (size + 2)):
                places = ranges(starts[sentences], self.corpus.lengths[sentences])
                words = self.corpus.ids[places]
                ids = self.subwords[ranges(first_subwords[words], self.counts[words])].view(-1, size)
                ids = F.pad(ids, (1, 0), value=self.tokenizer.cls_token_id)
                ids = F.pad(ids, (0, 1), value=self.tokenizer.sep_token_id)
                yield SubwordBatch(places, self.counts[words], ids[:, :MAX_POSITIONS])


def logits_and_states(model: PreTrainedModel, input_ids: Tensor) -> tuple[Tensor, Tensor]:
    """(B, T - 2, K) and (B, T - 2, D), without the special tokens."""
    output = model(input_ids, output_hidden_states=True)
    layers = [output.hidden_states[round(depth * model.config.num_hidden_layers)] for depth in LAYER_DEPTHS]
    states = torch.stack(layers)[:, :, 1:-1].float().sum(0)
    return output.logits[:, 1:-1], states


class WordProjection:
    """From sub-words' states to words' unit vectors: it subtracts each position's mean, which a student need not learn,
    pools each word's sub-words, and keeps the principal components, half whitened.

    Args:
        sample: The states and the sub-word counts of some batches.
    """

    def __init__(self, sample: list[tuple[Tensor, Tensor]]) -> None:
        sums = torch.zeros(MAX_POSITIONS, sample[0][0].shape[2], device=DEVICE)
        seen = torch.zeros(MAX_POSITIONS, 1, device=DEVICE)
        for states, _ in sample:
            sums[: states.shape[1]] += states.sum(0)
            seen[: states.shape[1]] += len(states)
        self.position_means = (sums + PRIOR_COUNT * sums.sum(0) / seen.sum()) / (seen + PRIOR_COUNT)

        words = torch.cat([self._pool(*batch) for batch in sample])
        self.mean = words.mean(0)
        deviation = words.std(0)
        variances, axes = torch.linalg.eigh(((words - self.mean) / deviation).T.cov())
        half_whitened = axes * variances.clamp(min=1e-6) ** -0.25
        self.matrix = half_whitened[:, -VECTOR_SIZE:] / deviation[:, None]

    def __call__(self, states: Tensor, subword_counts: Tensor) -> Tensor:
        return F.normalize((self._pool(states, subword_counts) - self.mean) @ self.matrix)

    def _pool(self, states: Tensor, subword_counts: Tensor) -> Tensor:
        centred = states - self.position_means[: states.shape[1]]
        return torch.segment_reduce(centred.flatten(0, 1), "mean", lengths=subword_counts, unsafe=True)


def fit_projection(model: PreTrainedModel, text: SubwordCorpus) -> WordProjection:
    batches = text.batches(share=SAMPLE_WORDS / len(text.corpus.ids))
    short = (batch for batch in batches if batch.input_ids.shape[1] < MAX_SAMPLE_POSITIONS)
    return WordProjection([(logits_and_states(model, batch.input_ids)[1], batch.subword_counts) for batch in short])


@torch.no_grad()
def label_words(teacher: str, corpus: Corpus, work: Path) -> None:
    """A sentence that is too long for the teacher gets the tag O and zero vectors."""
    model = AutoModelForTokenClassification.from_pretrained(teacher, dtype=torch.bfloat16).to(DEVICE)
    text = SubwordCorpus(corpus, teacher)
    project = fit_projection(model, text)
    size = project.matrix.shape[1]

    tags = torch.zeros(len(corpus.ids), len(TAGS), dtype=torch.half, device=DEVICE)
    tags[:, TAGS.index("O")] = 1
    vectors = torch.zeros(len(corpus.ids), size, dtype=torch.int8, device=DEVICE)
    for places, counts, input_ids in text.batches():
        if input_ids.shape[1] < MAX_POSITIONS:
            logits, states = logits_and_states(model, input_ids)
            first_subwords = counts.cumsum(0) - counts
            tags[places] = logits.flatten(0, 1)[first_subwords].float().softmax(1).half()
            scaled = project(states, counts) * VECTOR_RMS * size**0.5
            vectors[places] = scaled.round().clamp(-127, 127).to(torch.int8)

    np.save(work / "tags.npy", tags.cpu().numpy())
    stored = np.lib.format.open_memmap(work / "vectors.npy", "w+", np.int8, tuple(vectors.shape))
    for start in range(0, len(vectors), ROWS_TO_COPY):
        stored[start : start + ROWS_TO_COPY] = vectors[start : start + ROWS_TO_COPY].cpu().numpy()


def main() -> None:
    work, tagging_teacher = sys.argv[1:]
    torch.manual_seed(0)
    tune_cuda()
    corpus = Corpus.load(Path(work))
    label_words(tagging_teacher, corpus, Path(work))


if __name__ == "__main__":
    main()
