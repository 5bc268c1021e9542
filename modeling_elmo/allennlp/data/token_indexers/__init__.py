"""In the place of `allennlp.data.token_indexers`."""
