"""Everything that a checkpoint needs in order to load.

`save_pretrained` copies these files into the saved folder, for `trust_remote_code=True`. So the
folder stays flat, and imports only the standard library, torch, transformers, tokenizers and its
own files, each as `from .file import name`.
"""
