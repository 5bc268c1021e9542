# For 40,000 predicates, on two CPU cores. The head is the script's default but for what is set here.
do_train: true
do_eval: true
save_strategy: no
standardize_word_vectors: true
num_train_epochs: 3
learning_rate: 5e-3
per_device_train_batch_size: 64
train_sampling_strategy: group_by_length
