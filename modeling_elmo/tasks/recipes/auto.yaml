# What `auto` stands for in each task's recipe, when a new head is trained on plenty of data.
# finetuning/resolve.py has the cases in which it stands for something else.
ner: # An English one starts from the bundled tagger instead.
  model_name_or_path: mini # which keeps a tagger faster than spaCy's
  bilm_layers: 1 # the second adds about half a point of F1 on CoNLL-2003
  num_train_epochs: 20
  learning_rate: 4e-3
  weight_decay: 0.15
  head_size: 176
  task_char_filters: 64
  head_dropout: 0.4
  mix_dropout: 0.4
  embedding_dropout: 0.4
  word_vector_size: 50
classification:
  num_train_epochs: 1
  classifier: bcn
  mix_dropout: 0.25
  word_vector_size: 100
nli:
  num_train_epochs: 4
  classifier: esim
  mix_dropout: 0.2
  word_vector_size: 100
qa:
  num_train_epochs: 2
  word_vector_size: 100
srl:
  num_train_epochs: 3
  word_vector_size: 100
coref:
  num_train_epochs: 5
  word_vector_size: 100
