"""In the place of `allennlp.nn`."""
