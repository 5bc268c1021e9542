# For 9,000 questions, on two CPU cores. The head is the script's default but for what is set here.
do_train: true
do_eval: true
save_strategy: no
standardize_word_vectors: true
freeze_word_vectors: true
num_train_epochs: 2
learning_rate: 3e-3
train_sampling_strategy: group_by_length
