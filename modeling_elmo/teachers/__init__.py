"""The teachers of distillation.

teacher    What they all share, and how one is loaded
labellers  Taggers and classifiers, for fine-tuning
encoders   Word vectors and sentence embeddings, for pre-training
cache      Their outputs on disk
"""
