# The defaults of classification, chosen for SST-5 on two CPU cores. To change them, pass a copy as --config.
# auto.yaml, beside the package's copy of this file, has what `auto` stands for.
num_train_epochs: auto
learning_rate: 2e-3
per_device_train_batch_size: 128
subtrees: true
word_vectors_file: auto
most_linear_examples: 5000

classifier: auto
head_size: 100
head_dropout: 0.2
mix_dropout: auto
word_vector_size: auto
