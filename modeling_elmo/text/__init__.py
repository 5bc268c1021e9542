"""Text on its way into a model: sentences, batches, windows, tag schemes and rows of ids."""
