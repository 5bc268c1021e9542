# For 20,000 pairs, on two CPU cores. The head is the script's default but for what is set here.
do_train: true
do_eval: true
save_strategy: no
num_train_epochs: 8
learning_rate: 1e-3
