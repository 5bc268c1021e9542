"""In the place of `allennlp.data`."""
