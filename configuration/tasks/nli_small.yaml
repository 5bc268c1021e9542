# For 20,000 pairs, on two CPU cores. The head is the script's default but for what is set here.
do_train: true
do_eval: true
save_strategy: no
standardize_word_vectors: true
freeze_word_vectors: true
num_train_epochs: 4
learning_rate: 2e-3
