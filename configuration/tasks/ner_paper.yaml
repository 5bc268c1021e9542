# The paper's tagger, with its authors' released sizes, optimiser, batch, clip, dropout and λ.
# Their loss is a sum over a batch's words, and ours is a mean. So λ (0.1), the clip (5) and Adam's ε (1e-8) are divided
# by the 930 words of a batch of CoNLL-2003. They tag in BIOUL, where we tag in IOB2.
# Add --word_vectors_file for GloVe. The number of epochs is a ceiling: the best one is kept.
model_name_or_path: mini-v3
eval_strategy: epoch
patience: 0
standardize_word_vectors: false
lr_scheduler_type: constant
num_train_epochs: 75
learning_rate: 1e-3
weight_decay: 0
per_device_train_batch_size: 64
max_grad_norm: 0.0054
adam_epsilon: 1.1e-11

word_vector_size: 50
freeze_word_vectors: false
word_dropout: 0
task_char_filters: 128
embedding_dropout: 0.5
mix_dropout: 0.5
mix_l2: 1.1e-4
tagger: bilstm
emission_window: 1
head_size: 200
head_layers: 2
head_dropout: 0.5
use_crf: true
