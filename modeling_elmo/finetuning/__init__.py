"""Fine-tuning. `elmo train`, `train` and the scripts only gather settings for the one driver.

    settings  ->  Request  ->  resolve(request, data)  ->  RunConfig  ->  build, fit, evaluate, save

What is asked    arguments, recipes, request; stored_runs, for --resume
What is decided  resolve, config
The examples     data, splits; distillation and rehearsal, with label_matching
The model        build, word_vectors; preparation, which also encodes the examples
A fit            training, with trainer, callbacks, checkpoints and last_layer; or linear
Its validation   cross_validation, calibration
The results      report, with baselines, plots and card; publishing
"""
