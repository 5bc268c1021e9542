"""Train a biLM on plain text. `run.py` is the place to start reading.

The settings      recipe, sources
The model         starting_point, vector_start
The text          corpus; teacher_outputs
A step, planned   steps, windows
A step, computed  learner, with dropout, sampled_softmax, distillation and muon
The run           loop, checkpoints, report
"""
