# The defaults of ner, chosen for two CPU cores. To change them, pass a copy as --config.
# auto.yaml, beside the package's copy of this file, has what `auto` stands for.
model_name_or_path: auto
num_train_epochs: auto
learning_rate: auto
weight_decay: auto
word_vectors_file: auto

tagger: bilstm
emission_window: 2 # worth about half a point. BIOES, weight averaging and tuning the biLM gained less.
use_crf: true
head_size: auto
head_layers: 1
head_dropout: auto
mix_dropout: auto
mix_l2: 0.001
word_vector_size: auto
word_dropout: 0.1
task_char_filters: auto
embedding_dropout: auto
