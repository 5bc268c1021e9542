"""Everything that a checkpoint needs in order to load.

`save_pretrained` copies these files into the saved folder, for `trust_remote_code=True`. So the folder stays flat, and
imports only the standard library, torch, transformers, tokenizers, NumPy and its own files, each as
`from .file import name`. The copies land beside users' own files, so each has `elmo` in its name.

Shapes are written with these letters:

    B  rows in a batch           N  tokens in a batch, without padding    P  size of a word's vector in one direction
    T  positions in a row        U  distinct words among those tokens     H  cells of an LSTM
    K  labels                    L  LSTMs in each direction

CONTRIBUTING.md follows a sentence through the files.
"""
