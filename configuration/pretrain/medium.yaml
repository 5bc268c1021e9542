# The published medium size, with bilm-tf's training settings for the One Billion Word Benchmark.
size: medium
vocab_size: 793471
epochs: 10
batch_words: 24576 # for each GPU that you use. bilm-tf had 7680 over three, which leaves today's mostly idle.
micro_batch_words: 32768 # lower it if memory runs out
negatives: 8192
optimizer: adagrad
learning_rate: 0.2
warmup_steps: 0
decay_share: 0
loss_scale: 10 # bilm-tf multiplies the mean of the two directions by its 20 steps
max_grad_norm: 10
save_steps: 5000
save_minutes: 30
eval_steps: 5000
