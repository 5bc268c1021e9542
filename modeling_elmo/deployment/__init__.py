"""Models that run without torch.

The forward pass as plain equations, which torch can trace: plain_bilm, plain_heads, scanning
Those behind the inputs and outputs of model.onnx: graphs
`elmo export --format onnx`: onnx_export, quantizing, checking
What runs an exported folder: runtime, session, word_splitting and folder, which bundling joins into elmo_onnx.py
`nlp.add_pipe("elmo")`: spacy_component
"""
