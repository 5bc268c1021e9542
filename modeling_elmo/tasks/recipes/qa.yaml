# The defaults of qa, chosen for 9,000 questions on two CPU cores. To change them, pass a copy as --config.
# auto.yaml, beside the package's copy of this file, has what `auto` stands for.
num_train_epochs: auto
learning_rate: 3e-3
per_device_eval_batch_size: 32
train_sampling_strategy: group_by_length

elmo_at: both
head_size: 64
head_dropout: 0.2
mix_dropout: 0.2
word_vector_size: auto
task_char_filters: 100
