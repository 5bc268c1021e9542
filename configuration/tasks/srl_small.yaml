# For 40,000 predicates, on two CPU cores. The head is the script's default but for what is set here.
do_train: true
do_eval: true
save_strategy: no
num_train_epochs: 4
learning_rate: 3e-3
