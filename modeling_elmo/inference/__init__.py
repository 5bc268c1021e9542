"""Trained models on raw text: `Embedder`, `Predictor` and `Scorer`, and the files that embeddings go into."""
