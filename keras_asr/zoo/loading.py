"""Making Keras models from zoo names, saved files and published checkpoints."""

import os
import zipfile
from pathlib import Path

import keras

from keras_asr.layers.frontend import Frontend, frontends
from keras_asr.layers.linear import blank_weights
from keras_asr.models.checkpoint_files import count_values
from keras_asr.models.checkpoints import Checkpoint, Preset
from keras_asr.models.recognizer import SpeechRecognizer
from keras_asr.support.registry import Spec, as_mapping, merged, one_of
from keras_asr.support.resources import release_memory, require_memory
from keras_asr.text import Tokenizer
from keras_asr.zoo import catalog, hub
from keras_asr.zoo.weights import read_weights


def load(source: str | os.PathLike[str], window: str | None = None) -> SpeechRecognizer:
    name, path = os.fspath(source), Path(source)
    if _is_published(name) or (name not in catalog.names() and path.is_dir()):
        checkpoint = _checkpoint(name, window)
        require_memory(4 * count_values(checkpoint.folder), f"Loading {name}")
        with blank_weights():
            model = SpeechRecognizer(checkpoint.config())
        checkpoint.fill(model)
        release_memory()
        return model
    in_zoo = name in catalog.names() or not (path.suffix or path.exists() or len(path.parts) > 1)
    folder = catalog.folder_of(name) if in_zoo else None
    if window is not None:
        raise ValueError(f"window= is for Whisper checkpoints; {name} has its own built in")
    return _trained(folder) if folder else _saved(path)


def _is_published(name: str) -> bool:
    return name.startswith(hub.PREFIX) or (
        name in catalog.names() and "checkpoint" in catalog.entry(name)
    )


def _checkpoint(source: str, window: str | None = None) -> Checkpoint:
    """The reader of a zoo name, an `hf://` address or a folder."""
    addresses = {f"{hub.PREFIX}{catalog.entry(n).get('checkpoint')}": n for n in catalog.names()}
    name, chosen = addresses.get(source, source), {"window": window} if window else {}
    if name in catalog.names():
        preset = Preset(name, catalog.entry(name) | chosen, catalog.folder_of(name))
        return hub.open_checkpoint(hub.PREFIX + preset.settings["checkpoint"], preset)
    name = Path(source.removeprefix(hub.PREFIX).partition("@")[0]).resolve().name
    return hub.open_checkpoint(source, Preset(name, chosen))


def _trained(folder: Path) -> SpeechRecognizer:
    stored = read_weights(folder)
    defaults = catalog.entry(folder.name).get("finetune", {})
    model = SpeechRecognizer(merged(stored.config, {"finetune": defaults}))
    stored.fill(model)
    if stored.pretrained:
        _checkpoint(stored.pretrained).fill_frontend(model.frontend)
    return model


def _saved(path: Path) -> SpeechRecognizer:
    if path.suffix == ".tflite":
        raise ValueError(f"{path} is an export, which only keras_asr.runtime.Recognizer runs")
    with path.open("rb") as file:
        if path.suffix != ".keras" or not zipfile.is_zipfile(file):
            raise ValueError(f"{path} is not a .keras file, or it is damaged")
    try:
        model = keras.models.load_model(path, compile=False, safe_mode=True)
    except (TypeError, KeyError, zipfile.BadZipFile) as error:
        reason = str(error.__cause__ or error.__context__ or error).partition("\n")[0][:200]
        raise ValueError(f"{path} cannot be loaded: {reason}") from error
    if not isinstance(model, SpeechRecognizer):
        raise ValueError(f"{path} holds a Keras model, but not a speech recogniser")
    return model


def build(
    name: str,
    size: str = "mobile",
    attention: Spec | None = None,
    tokenizer: Tokenizer | Spec | None = None,
    **changes: object,
) -> SpeechRecognizer:
    entry = catalog.entry(name)
    if "checkpoint" in entry:
        raise ValueError(f"{name} is pretrained: use zoo.load, or build 'transformer'")
    config = merged({"name": name, **entry[one_of("size", size, "mobile", "paper")]}, changes)
    if config["decoder"] is None and "ctc" not in changes:
        config["ctc"] = {"upsample": (config.get("ctc") or {}).get("upsample", 2)}
    if attention is not None:
        if as_mapping(config["decoder"] or "none")["kind"] != "recurrent":
            raise ValueError(f"attention= is for recurrent decoders, and {name} has another kind")
        config = merged(config, {"decoder": {"attention": as_mapping(attention)}})
    if tokenizer is not None:
        config["tokenizer"] = (
            tokenizer.get_config() if isinstance(tokenizer, Tokenizer) else tokenizer
        )

    frontend = config["frontend"]
    if not (isinstance(frontend, str) and _is_published(frontend)):
        return SpeechRecognizer(config)
    checkpoint = _checkpoint(frontend)
    model = SpeechRecognizer(config | {"frontend": checkpoint.frontend_spec()})
    checkpoint.fill_frontend(model.frontend)
    return model


def pretrained_frontend(name: str) -> Frontend:
    """The frozen encoder of the published model `name`, as a front end."""
    checkpoint = _checkpoint(name)
    frontend = frontends.create(checkpoint.frontend_spec())
    frontend(keras.ops.zeros((1, 1600)), keras.ops.convert_to_tensor([1600]))
    checkpoint.fill_frontend(frontend)
    return frontend
