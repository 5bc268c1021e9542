# The paper's semantic role labeller, with its authors' released sizes, optimiser, batch, dropout and λ.
# They clip each value of the gradient at 1, where Trainer can only clip its norm. Their loss is a mean of the
# sentences' means, and ours a mean over words. The word vectors are the paper's: the released configuration has none.
# Add --word_vectors_file for GloVe. The number of epochs is a ceiling: the best one is kept.
eval_strategy: epoch
patience: 0
standardize_word_vectors: false
lr_scheduler_type: constant
num_train_epochs: 500
use_adadelta: true
learning_rate: 1
per_device_train_batch_size: 80
max_grad_norm: 1

word_vector_size: 100
freeze_word_vectors: false
mix_dropout: 0.1
mix_l2: 0.001
head_size: 300
head_layers: 8
head_dropout: 0.1
