"""Fine-tuning. `driver.fine_tune` is the one driver: `elmo train`, `train` and the scripts only gather its settings.

The settings: flags, settings, and record, which keeps them for --resume
From files to a model and its rows: preparation, with hold_out, starting_model and word_vectors
A teacher: distillation, teachers, teacher_cache, label_matching
Training: trainer, schedule, checkpoints
The results: report, with plots and card; publishing
"""
