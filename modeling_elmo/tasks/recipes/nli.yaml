# The defaults of nli, chosen for 20,000 pairs on two CPU cores. To change them, pass a copy as --config.
num_train_epochs: 4
learning_rate: 2e-3

classifier: esim
elmo_at: both
head_size: 100
head_dropout: 0.2
mix_dropout: 0.2
mix_l2: 0.001
word_vector_size: 100
