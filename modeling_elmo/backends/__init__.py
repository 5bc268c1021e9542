"""What `Embedder` and `Predictor` compute with."""
