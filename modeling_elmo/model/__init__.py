"""Everything that a checkpoint needs in order to load.

`save_pretrained` copies these files into the saved folder, for `trust_remote_code=True`. So the folder stays flat, and
imports only the standard library, torch, transformers, tokenizers, NumPy and its own files, each as
`from .file import name`.

Shapes are written with these letters:

    B  rows in a batch           N  tokens in a batch, without padding    P  size of a word's vector in one direction
    T  positions in a row        U  distinct words among those tokens     H  cells of an LSTM
    K  labels                    L  LSTMs in each direction

The files:

    Settings   configuration_elmo, validation, heads (the table of heads)
    Tokenizer  tokenization_elmo, tokenizer_inputs, splitting, characters, word_ids
    The biLM   modeling_bilm, which checks its inputs with model_inputs, and then runs token_encoder and encoder.
               The encoder orders tokens with packing, and stacks the layers of lstm, whose time loop is recurrence.
    The mix    embedding_block, scalar_mix, word_vectors, layer_cache, learning_rate
    Heads      modeling_language, modeling_tagging (crf), modeling_classification (bcn, esim), modeling_answering,
               modeling_roles, modeling_coreference (spans); they share task_rnn and attention
    Speed      kernel_seam finds the package's compiled kernel, linear chooses what runs each matrix multiplication,
               and private_torch has every private call
    Devices    replicas is for nn.DataParallel, and loss_shares for any batch that several devices share
    Saving     carried_code keeps users' files from being lost under these
"""
