# The defaults of `elmo train classification`. A test keeps them equal to configuration/tasks/classification_small.yaml.
standardize_word_vectors: true
num_train_epochs: 1
learning_rate: 2e-3
per_device_train_batch_size: 128
subtrees: true
