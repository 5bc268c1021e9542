# The defaults of `elmo train nli`. A test keeps them equal to configuration/tasks/nli_small.yaml.
standardize_word_vectors: true
freeze_word_vectors: true
num_train_epochs: 4
learning_rate: 2e-3
