# The defaults of `elmo train ner`. A test keeps them equal to configuration/tasks/ner_small.yaml.
standardize_word_vectors: true
num_train_epochs: 6
learning_rate: 6e-3
word_dropout: 0.05
mix_dropout: 0.3
head_size: 128
head_layers: 1
