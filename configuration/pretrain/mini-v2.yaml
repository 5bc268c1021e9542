# The largest model that takes under 28 MB in half precision with its softmax. For about ten hours of two CPU cores.
# lm/train is split into words already, and lm/more, which is mostly Wikipedia, is not.
size: mini
model:
  cell_size: 640
  projection_size: 256 # at equal cost, a wider projection serves the probes better than more cells
  char_filters: [[1, 32], [2, 32], [3, 64], [4, 128], [5, 192], [6, 192], [7, 128]]
  lm_dropout: 0.0 # a model this small underfits
vocab_size: 24000
word_vectors: FacebookAI/roberta-base
sources:
  "*.txt.gz": {pretokenized: true}
  "news-*": {weight: 2}
  "wikitail*": {weight: 0.7}
lower_case_share: 0.04
upper_case_share: 0.01
misspelt_share: 0.05

epochs: 1.5
batch_words: 6144
micro_batch_words: 8192
optimizer: muon
learning_rate: 3e-3
warmup_steps: 100
weight_decay: 0.1
decay_share: 0.6
save_steps: 1000
save_minutes: 5
keep_checkpoints: 2
eval_steps: 1000
