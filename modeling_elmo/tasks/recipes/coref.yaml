# The defaults of coref, chosen for LitBank on two CPU cores. To change them, pass a copy as --config.
# auto.yaml, beside the package's copy of this file, has what `auto` stands for.
num_train_epochs: auto
learning_rate: 2e-3
per_device_train_batch_size: 1
per_device_eval_batch_size: 1

head_size: 100
head_layers: 1
head_dropout: 0.2
mix_dropout: 0.3
word_vector_size: auto
task_char_filters: 50
max_span_width: 15
spans_per_word: 0.25
max_antecedents: 80
mention_loss_weight: 1.0
