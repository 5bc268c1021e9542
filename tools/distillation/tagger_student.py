"""The student that became `ner`."""

from pathlib import Path
from typing import Any

import torch
from batches import Batch, load_teacher_output, source_weights
from corpus import DEVICE, Corpus
from plain_forward import HALF, bilm_layers, run_both_directions
from tagging_teacher import TAGS
from torch import Tensor, nn
from torch.nn import functional as F

from modeling_elmo import ElmoForTokenClassification
from modeling_elmo.loading.folders import load, save, write_folder
from modeling_elmo.model.elmo_ids import CODEBOOK_SIZE, HASH_MODULUS
from modeling_elmo.model.elmo_linear import Linear
from modeling_elmo.model.elmo_word_vectors import word_hashes

SOURCE_WEIGHTS = {"news-*": 2.5, "wikicore*": 0.7, "layouts*": 2.5, "biomed*": 0.5}
OUTSIDE = TAGS.index("O")
DROPOUT = 0.05  # of whole words' vectors, and of the biLSTM's input
TABLE_RATE_SHARE = 0.6
QUANTISE_AT = 0.82  # of the run; the rest of the model then adapts to the table as it is stored
CRF_AT = 0.95
KMEANS_STEPS = 15
WEIGHT_DECAY = 0.02


class TaggerStudent(nn.Module):
    """Learns the teacher's tags, and through a linear map its vectors, which are what carries over to other types.

    Attributes:
        rarity: For each distinct word, its weight in the loss of the vectors.
    """

    def __init__(self, start: str, corpus: Corpus, work: Path) -> None:
        super().__init__()
        self.model: Any
        self.model, self.tokenizer = load(ElmoForTokenClassification, start)
        self.corpus = corpus
        self.teacher_vectors = load_teacher_output(work, "vectors")
        self.boundaries = torch.from_numpy(self.tokenizer.character_encoder.boundaries).to(DEVICE)
        frequencies = corpus.ids.bincount(minlength=len(corpus.words)) / len(corpus.ids)
        self.rarity = (3e-4 / frequencies).sqrt().clamp(0.15, 1)

        config = self.model.config
        config.cell_clip = config.projection_clip = None
        if config.label_names != TAGS:
            raise SystemExit(f"{start} must have the tags {TAGS}.")
        config.temperature = 1.0
        self.teacher_tags = load_teacher_output(work, "tags")
        self._widen_emission_window()
        self.model.crf.transitions.data.zero_()
        self.table = nn.Parameter(self._stored_table().clone())
        self.to_vector = nn.Linear(2 * config.head_size, self.teacher_vectors.shape[1])

    def _widen_emission_window(self) -> None:
        """To two words. Weights that are new start at zero."""
        old = self.model.classifier
        wide = Linear(4 * self.model.config.head_size, len(TAGS))
        wide.load_state_dict({"weight": F.pad(old.weight, (0, wide.in_features - old.in_features)), "bias": old.bias})
        self.model.classifier = wide
        self.model.config.emission_window = 2

    def _stored_table(self) -> Tensor:
        vectors = self.model.word_vectors
        return vectors.pretrained(torch.arange(len(vectors.word_keys), device=self.model.device))

    def sentence_weights(self) -> Tensor:
        """Sentences with names are preferred, and those with rare names most."""
        corpus = self.corpus
        name_weights = (1 - self.teacher_tags[:, OUTSIDE].float()) * self.rarity[corpus.ids]
        names = torch.segment_reduce(name_weights, "sum", lengths=corpus.lengths)
        return source_weights(corpus, SOURCE_WEIGHTS) * (0.4 + (5 * names / (corpus.lengths + 4)).clamp(max=1.2))

    def parameter_groups(self) -> list[dict[str, Any]]:
        """For AdamW. `rate_share` scales a group's learning rate."""
        others = [weight for weight in self.parameters() if weight is not self.table]
        return [
            {
                "params": [weight for weight in others if weight.dim() > 1],
                "weight_decay": WEIGHT_DECAY,
                "rate_share": 1,
            },
            {"params": [weight for weight in others if weight.dim() <= 1], "weight_decay": 0.0, "rate_share": 1},
            {"params": [self.table], "weight_decay": 0.0, "rate_share": TABLE_RATE_SHARE},
        ]

    def characters_of(self, words: list[str]) -> Tensor:
        return torch.from_numpy(self.tokenizer.character_encoder(words)).to(DEVICE)

    def forward(self, characters: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
        """The biLSTM's (T, B, 2H) output, and the (T, B, K) emissions."""
        model = self.model
        layers = bilm_layers(model.elmo, self.boundaries, characters, index)
        shares = (model.mix.gamma * model.mix.normalized_weights).to(HALF)
        mixed: Any = sum(share * layer[1:-1] for share, layer in zip(shares, layers, strict=True))
        words = F.embedding(index, self._word_vectors(characters).to(HALF))
        inputs = F.dropout(torch.cat([words, mixed], dim=2), DROPOUT, self.training)

        directions = run_both_directions(
            model.bilstm.forward_layers[0], model.bilstm.backward_layers[0], inputs, inputs
        )
        hidden = torch.cat(directions, dim=2)
        previous = F.pad(hidden, (0, 0, 0, 0, 1, -1))
        return hidden, model.classifier(torch.cat([hidden, previous], dim=2)).float()

    def _word_vectors(self, characters: Tensor) -> Tensor:
        """In training, a word that the table lacks or that is dropped gets random hashed rows."""
        vectors = self.model.word_vectors
        hashes = word_hashes(characters, characters.shape[1], fold_case=True)
        keys = hashes[:, 0] * HASH_MODULUS + hashes[:, 1]
        places = torch.searchsorted(vectors.word_keys, keys).clamp(max=len(self.table) - 1)
        is_found = vectors.word_keys[places] == keys
        if self.training:
            is_found &= torch.rand(len(keys), device=DEVICE) > DROPOUT
            hashes = torch.randint_like(hashes, HASH_MODULUS)
        unknown = F.embedding(hashes % len(vectors.hashed), vectors.hashed).sum(1)
        return torch.where(is_found[:, None], self.table[places], unknown)

    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        if progress > QUANTISE_AT and self.table.requires_grad:
            self._quantise()
            self.table.data.copy_(self._stored_table())
            self.table.requires_grad_(False)

        ids = self.corpus.ids[batch.places]
        tags = self.teacher_tags[batch.places].float()
        hidden, emissions = self(batch.characters, batch.rows)
        if progress > CRF_AT:
            mask = torch.ones_like(ids.T, dtype=torch.bool)
            with torch.autocast(DEVICE, enabled=False):
                tagging = self.model.crf.cross_entropy(emissions.transpose(0, 1), mask, tags.transpose(0, 1))
            tagging = tagging / ids.numel()
        else:
            tagging = -(tags * emissions.log_softmax(2)).sum(2).mean()
        weights = self.rarity[ids] * (2 - tags[:, :, OUTSIDE])
        cosines = F.cosine_similarity(self.to_vector(hidden).float(), self.teacher_vectors[batch.places].float(), dim=2)
        return {"tags": 2 * tagging, "vectors": ((1 - cosines) * weights).sum() / weights.sum()}

    @torch.no_grad()
    def _quantise(self) -> None:
        """Store the table in the model by product quantisation. k-means starts from the centroids that are there."""
        vectors = self.model.word_vectors
        parts = self.table.view(len(self.table), len(vectors.codebooks), -1).transpose(0, 1).contiguous()
        with torch.autocast(DEVICE, enabled=False):
            for part, points in enumerate(parts):
                centroids = vectors.codebooks[part].float()
                for _ in range(KMEANS_STEPS):
                    codes = torch.addmm(centroids.square().sum(1), points, centroids.T, alpha=-2).argmin(1)
                    counts = codes.bincount(minlength=CODEBOOK_SIZE)[:, None]
                    centroids = (1e-3 * centroids).index_add(0, codes, points) / (counts + 1e-3)  # an unused one stays
                vectors.codebooks[part] = centroids
                vectors.codes[:, part] = codes

    def save(self, folder: Path) -> None:
        if self.table.requires_grad:
            self._quantise()
        with write_folder(folder) as tmp_path:
            save(self.model, self.tokenizer, tmp_path)
