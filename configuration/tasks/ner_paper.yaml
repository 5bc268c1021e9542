# The paper's tagger, with its authors' released sizes, optimiser, batch, clip, dropout and λ.
# Add --word_vectors_file for GloVe. The number of epochs is a ceiling: the best one is kept.
do_train: true
do_eval: true
eval_strategy: epoch
save_strategy: epoch
load_best_model_at_end: true
metric_for_best_model: f1
lr_scheduler_type: constant
num_train_epochs: 75
learning_rate: 1e-3
per_device_train_batch_size: 64
max_grad_norm: 5

word_vector_size: 50
task_char_filters: 128
embedding_dropout: 0.5
mix_dropout: 0.5
mix_l2: 0.1
tagger: bilstm
head_size: 200
head_layers: 2
head_dropout: 0.5
use_crf: true
