# For CoNLL-2003, on two CPU cores. The head is the script's default but for what is set here.
do_train: true
do_eval: true
save_strategy: no
standardize_word_vectors: true
num_train_epochs: 6
learning_rate: 6e-3
word_dropout: 0.05
mix_dropout: 0.3
head_size: 128
head_layers: 1
