"""Train a biLM on plain text. `run.py` is the place to start reading."""
