"""The student that became `mini-v3`."""

from pathlib import Path

import torch
from batches import Batch, Noise, load_teacher_output, source_weights
from corpus import DEVICE, Corpus
from student import HALF, Student, cosine_loss, with_boundaries
from torch import Tensor, nn
from torch.nn import functional as F

from modeling_elmo import ElmoForLanguageModeling
from modeling_elmo.loading.folders import load
from modeling_elmo.model.elmo_ids import BOS_ID, EOS_ID

SOURCE_WEIGHTS = {"news-*": 1.5, "wiki*": 0.8, "layouts*": 0.3, "informal*": 1.2, "reviews*": 2, "stackexchange*": 1.5}
MLP_SIZE = 1024


class BilmStudent(Student):
    """Still a language model. Its layers also predict the teacher's vectors, and their mean the sentence embedding."""

    learning_rate = 2e-3
    noise_shares = dict(zip(Noise, (0.89, 0.05, 0.01, 0.01, 0.04), strict=True))

    def __init__(self, start: str, corpus: Corpus, work: Path) -> None:
        super().__init__(*load(ElmoForLanguageModeling, start), corpus, work)
        config = self.model.config
        config.is_sentence_encoder = True
        self.teacher_sentences = load_teacher_output(work, "sentences")
        self.word_ids = torch.tensor(self.tokenizer.convert_words_to_ids(corpus.words), device=DEVICE)

        vector_size = self.teacher_vectors.shape[1]
        self.to_vector = nn.Linear(config.hidden_size, vector_size)
        self.to_sentence = nn.Linear(config.hidden_size, self.teacher_sentences.shape[1])
        self.mlp_to_vector = nn.Sequential(
            nn.Linear(config.num_hidden_layers * config.hidden_size, MLP_SIZE),
            nn.GELU(),
            nn.Linear(MLP_SIZE, vector_size),
        )

    def sentence_weights(self) -> Tensor:
        return source_weights(self.corpus, SOURCE_WEIGHTS)

    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        ids = self.corpus.ids[batch.places]
        layers = self.layers(batch.characters, batch.rows)
        average = (sum(layers[1:], start=layers[0]) / len(layers))[1:-1]
        lstm_layers = torch.cat(layers[1:], dim=2)[1:-1]
        vectors = self.teacher_vectors[batch.places]
        weights = self.rarity[ids]

        pooled = average.float().mean(0)
        embeddings = self.teacher_sentences[batch.sentences].float()
        unit = F.normalize(pooled)
        cosine_errors = (unit @ unit.T).float() - (embeddings @ embeddings.T).float()
        return {
            "words": 0.15 * self._language_model_loss(layers[-1], ids),
            "vectors": cosine_loss(self.to_vector(average), vectors, weights),
            "mlp vectors": 0.5 * cosine_loss(self.mlp_to_vector(lstm_layers), vectors, weights),
            "sentence": 0.7 * (1 - F.cosine_similarity(self.to_sentence(pooled).float(), embeddings)).mean(),
            "cosines": 10 * cosine_errors.square().mean(),  # which makes the pooled vector itself fit for similarity
        }

    def _language_model_loss(self, top_layer: Tensor, ids: Tensor) -> Tensor:
        """For speed, each direction predicts only a third of the sentences."""
        third = ids.shape[1] // 3
        forward, backward = top_layer.chunk(2, dim=2)
        contexts = torch.cat([forward[:-1, :third], backward[1:, -third:]]).flatten(0, 1)
        words = with_boundaries(self.word_ids[ids], BOS_ID, EOS_ID)
        targets = torch.cat([words[1:, :third], words[:-1, -third:]]).flatten()
        with torch.autocast(DEVICE, enabled=False):
            logits = F.linear(contexts, self.model.softmax.weight.to(HALF), self.model.softmax.bias.to(HALF))
            return F.cross_entropy(logits, targets, reduction="none").float().mean()
