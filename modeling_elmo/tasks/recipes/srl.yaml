# The defaults of `elmo train srl`. A test keeps them equal to configuration/tasks/srl_small.yaml.
standardize_word_vectors: true
num_train_epochs: 3
learning_rate: 5e-3
per_device_train_batch_size: 64
train_sampling_strategy: group_by_length
