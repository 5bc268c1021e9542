# The defaults of nli, chosen for 20,000 pairs on two CPU cores. To change them, pass a copy as --config.
# auto.yaml, beside the package's copy of this file, has what `auto` stands for.
num_train_epochs: auto
learning_rate: 2e-3

classifier: auto
elmo_at: both
head_size: 100
head_dropout: 0.2
mix_dropout: auto
mix_l2: 0.001
word_vector_size: auto
