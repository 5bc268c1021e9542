# The short run with which the manual compares taggers with and without ELMo.
model_name_or_path: mini-v3
num_train_epochs: 6
learning_rate: 6e-3
weight_decay: 0
augment_case: false

emission_window: 1
head_size: 128
head_dropout: 0.5
mix_dropout: 0.3
word_dropout: 0.05
task_char_filters: 128
embedding_dropout: 0.25
