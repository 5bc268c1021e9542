"""Training and evaluating a task model, for `elmo train` and for the scripts in examples/."""
