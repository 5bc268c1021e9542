# For 9,000 questions, on two CPU cores. The head is the script's default but for what is set here.
do_train: true
do_eval: true
save_strategy: no
num_train_epochs: 3
learning_rate: 3e-3
