"""The file in which the zoo keeps a trained model: safetensors, with matrices in half precision."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from keras_asr.layers.naming import named_weights
from keras_asr.models.network import Network
from keras_asr.support.files import atomic_output
from keras_asr.support.registry import Settings
from keras_asr.zoo.catalog import WEIGHTS


class Stored(NamedTuple):
    """`pretrained` names the model whose frozen encoder is the front end, which is not stored."""

    config: Settings
    pretrained: str | None
    arrays: Mapping[str, np.ndarray]

    def fill(self, model: Network) -> None:
        weights = _own_weights(model)
        if unmatched := sorted(weights.keys() ^ self.arrays.keys()):
            raise ValueError(f"The stored weights and the model differ in {', '.join(unmatched)}")
        for name, weight in weights.items():
            weight.assign(self.arrays[name].astype(weight.dtype))


def _own_weights(model: Network) -> dict[str, keras.Variable]:
    return {name: w for name, w in named_weights(model).items() if not name.startswith("frontend.")}


def write_weights(model: Network, pretrained: str | None, folder: Path) -> None:
    arrays = {
        name: np.array(weight, np.float16 if weight.ndim > 1 else weight.dtype)
        for name, weight in _own_weights(model).items()
    }
    header = json.dumps({"config": vars(model.config), "pretrained": pretrained})
    with atomic_output(folder / WEIGHTS) as temporary:
        save_file(arrays, temporary, {"keras_asr": header})


def read_weights(folder: Path) -> Stored:
    with safe_open(folder / WEIGHTS, "np") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return Stored(**json.loads(file.metadata()["keras_asr"]), arrays=arrays)
