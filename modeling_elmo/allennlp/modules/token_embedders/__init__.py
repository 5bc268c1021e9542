"""In the place of `allennlp.modules.token_embedders`."""

from .elmo_token_embedder import ElmoTokenEmbedder

__all__ = ["ElmoTokenEmbedder"]
