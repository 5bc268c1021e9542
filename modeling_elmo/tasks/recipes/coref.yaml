# The defaults of `elmo train coref`. A test keeps them equal to configuration/tasks/coref_small.yaml.
standardize_word_vectors: true
num_train_epochs: 5
learning_rate: 2e-3
train_sentences: 100
