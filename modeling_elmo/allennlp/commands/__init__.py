"""In the place of `allennlp.commands`."""
