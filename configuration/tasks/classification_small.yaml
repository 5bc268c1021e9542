# For SST-5, on two CPU cores. The head is the script's default but for what is set here.
do_train: true
do_eval: true
save_strategy: no
standardize_word_vectors: true
num_train_epochs: 1
learning_rate: 2e-3
per_device_train_batch_size: 128
subtrees: true
