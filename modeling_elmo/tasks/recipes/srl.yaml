# The defaults of srl, chosen for 40,000 predicates on two CPU cores. To change them, pass a copy as --config.
# auto.yaml, beside the package's copy of this file, has what `auto` stands for.
num_train_epochs: auto
learning_rate: 5e-3
per_device_train_batch_size: 64
train_sampling_strategy: group_by_length

head_size: 128
head_layers: 4
head_dropout: 0.1
mix_dropout: 0.1
mix_l2: 0.001
word_vector_size: auto
