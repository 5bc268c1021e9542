# mini-v2, distilled further on one GPU. Add `--from mini-v2`, and `--teacher` with the folder of the tagging teacher.
sentence_teacher: sentence-transformers/all-MiniLM-L12-v2
teacher_precision: bfloat16
sources:
  "*.txt.gz": {pretokenized: true}
  "news-*": {weight: 1.5}
  "wiki*": {weight: 0.8}
  "layouts*": {weight: 0.3}
  "informal*": {weight: 1.2}
  "reviews*": {weight: 2}
  "stackexchange*": {weight: 1.5}
lower_case_share: 0.05
upper_case_share: 0.01
misspelt_share: 0.04

max_steps: 20000
batch_words: 24576
micro_batch_words: 32768 # lower it if memory runs out
learning_rate: 2e-3
warmup_steps: 300
decay_share: 0.7
weight_decay: 0.02
max_grad_norm: 0.5
save_steps: 2000
save_minutes: 10
eval_steps: 2000
