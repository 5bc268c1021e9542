"""ELMo from its equations, one word and one step at a time, on weights in AllenAI's names and layouts.

It shares no code with the package.
"""

import json

import h5py
import numpy as np

SENTENCE_START, SENTENCE_END, WORD_START, WORD_END, FILLER = 256, 257, 258, 259, 260


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def clip(x, bound):
    return x if bound is None else np.clip(x, -bound, bound)


class PlainElmo:
    def __init__(self, folder):
        options = json.loads((folder / "options.json").read_text())
        self.cnn, self.lstm = options["char_cnn"], options["lstm"]
        self.weights = {}
        with h5py.File(folder / "weights.hdf5") as file:
            file.visititems(self._keep)

    def _keep(self, name, item):
        if isinstance(item, h5py.Dataset):
            self.weights[name] = item[()].astype(np.float64)

    def token(self, characters):
        w, width = self.weights, self.cnn["max_characters_per_token"]
        ids = [WORD_START, *characters[: width - 2], WORD_END]
        letters = w["char_embed"][ids + [FILLER] * (width - len(ids))]
        pooled = []
        for i, (size, _) in enumerate(self.cnn["filters"]):
            kernel, bias = w[f"CNN/W_cnn_{i}"][0], w[f"CNN/b_cnn_{i}"]
            responses = [np.tensordot(letters[at : at + size], kernel) + bias for at in range(width - size + 1)]
            pooled.append(np.max(responses, axis=0))
        x = np.concatenate(pooled)
        x = np.tanh(x) if self.cnn["activation"] == "tanh" else np.maximum(x, 0)
        for i in range(self.cnn["n_highway"]):
            gate = sigmoid(x @ w[f"CNN_high_{i}/W_carry"] + w[f"CNN_high_{i}/b_carry"])
            transformed = np.maximum(x @ w[f"CNN_high_{i}/W_transform"] + w[f"CNN_high_{i}/b_transform"], 0)
            x = gate * transformed + (1 - gate) * x
        return x @ w["CNN_proj/W_proj"] + w["CNN_proj/b_proj"]

    def read(self, inputs, direction, layer):
        name = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
        kernel, bias, projection = (self.weights[f"{name}/{part}"] for part in ("W_0", "B", "W_P_0"))
        hidden, cell, outputs = np.zeros(self.lstm["projection_dim"]), np.zeros(self.lstm["dim"]), []
        for x in inputs:
            i, candidate, f, o = np.split(np.concatenate([x, hidden]) @ kernel + bias, 4)
            cell = clip(sigmoid(f + 1) * cell + sigmoid(i) * np.tanh(candidate), self.lstm.get("cell_clip"))
            hidden = clip((sigmoid(o) * np.tanh(cell)) @ projection, self.lstm.get("proj_clip"))
            outputs.append(hidden + x if layer > 0 and self.lstm["use_skip_connections"] else hidden)
        return np.array(outputs)

    def __call__(self, words):
        """(L + 1, T + 2, 2P), with the two boundaries."""
        spellings = [[SENTENCE_START], *(list(word.encode()) for word in words), [SENTENCE_END]]
        forward = backward = np.array([self.token(spelling) for spelling in spellings])
        layers = [np.hstack([forward, backward])]
        for layer in range(self.lstm["n_layers"]):
            forward, backward = self.read(forward, 0, layer), self.read(backward[::-1], 1, layer)[::-1]
            layers.append(np.hstack([forward, backward]))
        return np.array(layers)


def write_random(folder, *, cells=24, size=8, layers=2, clips=(0.6, 0.7), skip=True, activation="relu", width=50):
    """A tiny checkpoint in AllenAI's format, whose clips fire."""
    random, filters, letters, features = np.random.default_rng(0), [[1, 4], [2, 6], [5, 10]], 4, 20
    lstm = {"dim": cells, "projection_dim": size, "n_layers": layers, "use_skip_connections": skip}
    if clips:
        lstm.update(cell_clip=clips[0], proj_clip=clips[1])
    cnn = {"activation": activation, "filters": filters, "n_highway": 2, "embedding": {"dim": letters}}
    cnn.update(n_characters=262, max_characters_per_token=width)

    shapes = {"char_embed": (261, letters), "CNN_proj/W_proj": (features, size), "CNN_proj/b_proj": (size,)}
    for i, (span, count) in enumerate(filters):
        shapes |= {f"CNN/W_cnn_{i}": (1, span, letters, count), f"CNN/b_cnn_{i}": (count,)}
    for name in ("CNN_high_0", "CNN_high_1"):
        for part in ("carry", "transform"):
            shapes |= {f"{name}/W_{part}": (features, features), f"{name}/b_{part}": (features,)}
    for direction in range(2):
        for layer in range(layers):
            name = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
            shapes |= {f"{name}/W_0": (2 * size, 4 * cells), f"{name}/B": (4 * cells,), f"{name}/W_P_0": (cells, size)}

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "options.json").write_text(json.dumps({"lstm": lstm, "char_cnn": cnn}))
    with h5py.File(folder / "weights.hdf5", "w") as file:
        for name, shape in shapes.items():
            scale = 0.5 if name == "char_embed" or len(shape) != 2 else 1.5 * shape[0] ** -0.5
            file[name] = random.normal(0, scale, shape).astype(np.float32)
    return folder
