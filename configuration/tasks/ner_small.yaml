# For CoNLL-2003, on two CPU cores. The head is the script's default but for what is set here.
do_train: true
do_eval: true
save_strategy: no
num_train_epochs: 8
learning_rate: 3e-3
word_dropout: 0.05
head_size: 128
head_layers: 1
