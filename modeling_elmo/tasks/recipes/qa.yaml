# The defaults of `elmo train qa`. A test keeps them equal to configuration/tasks/qa_small.yaml.
standardize_word_vectors: true
freeze_word_vectors: true
num_train_epochs: 2
learning_rate: 3e-3
train_sampling_strategy: group_by_length
