"""The plain models behind the inputs and outputs of model.onnx, which docs/deploying.md lists."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..model.elmo_encoder import ElmoState
from ..model.elmo_ids import BOS_ID, EOS_ID
from ..model.tokenization_elmo import ElmoTokenizer
from . import plain_heads
from .plain_bilm import PlainElmo, convolve_characters
from .plain_heads import Rows


class EmbedderGraph(nn.Module):
    """Each distinct word is encoded once, and its caller may keep the result for later calls."""

    output_names: tuple[str, ...] = ("layers", "new_vectors")

    @torch.no_grad()
    def __init__(self, model: Any, tokenizer: ElmoTokenizer) -> None:
        super().__init__()
        self.model = model
        self.bilm = PlainElmo(model)
        self.config = model.config
        # Every sentence begins alike, with <S> going forward and </S> going backward. That step is taken here.
        ids = torch.tensor([BOS_ID, EOS_ID])
        markers = self.bilm.encode_words(torch.from_numpy(tokenizer.character_encoder.boundaries), ids)
        start = self.bilm.encoder(markers, ids[:, None], torch.tensor([1]))[1]
        self.start_hidden, self.start_cell = (nn.Buffer(part[:, :, 0].clone()) for part in start)

    def forward(
        self, char_ids: Tensor, word_ids: Tensor, known_vectors: Tensor, words: Tensor, lengths: Tensor
    ) -> tuple[Tensor, ...]:
        new_vectors = self.encode_words(char_ids, word_ids)
        first, *others = self.outputs(F.embedding(words, torch.cat([known_vectors, new_vectors])), lengths)
        return first, new_vectors, *others

    def outputs(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        return (self.read(vectors, lengths),)

    def encode_words(self, char_ids: Tensor, word_ids: Tensor) -> Tensor:
        """All that the model knows of each word without its context."""
        return self.bilm.encode_words(char_ids, word_ids)

    def read(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        return self.bilm.read(vectors, lengths, ElmoState(self.start_hidden, self.start_cell))


class _HeadGraph(EmbedderGraph):
    """A word's vector is the task's own features of it, and then the biLM's."""

    def encode_words(self, char_ids: Tensor, word_ids: Tensor) -> Tensor:
        block = self.model
        features = []
        if block.word_vectors is not None:
            features.append(block.word_vectors(word_ids, char_ids))
        if block.char_cnn is not None:
            features.append(convolve_characters(block.char_cnn, char_ids))
        if self.config.elmo_at != "none":
            features.append(super().encode_words(char_ids, word_ids))
        return torch.cat(features, dim=1)

    def embed(self, vectors: Tensor, lengths: Tensor) -> Rows:
        """What `ElmoEmbeddingBlock` gives."""
        block = self.model
        own_size = self.config.word_vector_size + self.config.task_char_filters
        if self.config.elmo_at == "none":
            return Rows(vectors, [], lengths)
        layers = super().read(vectors[:, :, own_size:], lengths).unbind()
        layers = layers if self.config.mix_layers == "all" else layers[-1:]
        at_input = [vectors[:, :, :own_size]] if own_size else []
        if block.mix is not None:
            at_input.append(block.mix(layers))
        at_output = []
        if block.output_mix is not None:
            at_output.append(block.output_mix(layers))
        return Rows(torch.cat(at_input, dim=2), at_output, lengths)


class TaggerGraph(_HeadGraph):
    output_names = ("tag_ids", "new_vectors", "emissions")

    def outputs(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        crf = self.model.crf
        transitions = None if crf is None else tuple(part.clone() for part in crf.transition_parts(vectors.device))
        return plain_heads.tag(self.model, self.embed(vectors, lengths), transitions)


class ClassifierGraph(_HeadGraph):
    """Its words and lengths have one more axis, for the one or two texts of an input."""

    output_names = ("logits", "new_vectors")

    def read(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        rows = self.embed(vectors.flatten(0, 1), lengths.flatten())
        config = self.config
        if config.classifier == "esim":
            logits = plain_heads.classify_by_esim(self.model.head, rows)
        elif config.classifier == "alignment":
            logits = plain_heads.classify_by_alignment(self.model.head, rows)
        else:
            classify = plain_heads.classify_by_bcn if config.classifier == "bcn" else plain_heads.classify_by_pooling
            logits = classify(self.model.head, plain_heads.end_to_end(rows, lengths.shape[1]))
        if config.problem_type == "regression":
            return logits * config.target_deviation + config.target_mean
        return logits
