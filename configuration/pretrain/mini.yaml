# The bundled mini: 12 million words of tokenised English, on two CPU cores.
size: mini
model:
  lm_dropout: 0.05 # a model this small underfits
pretokenized: true
vocab_size: 30000
epochs: 2.0
batch_words: 3072
optimizer: muon
learning_rate: 4e-3
weight_decay: 0.1
decay_share: 0.7
save_steps: 250
eval_steps: 1000
