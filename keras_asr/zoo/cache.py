"""Exports kept between runs, so that a zoo name starts as quickly as its `.tflite` file."""

import hashlib
import os
import sys
from pathlib import Path

import keras_asr
from keras_asr.zoo import catalog


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "keras_asr"
    return Path(os.environ.get("KERAS_ASR_CACHE") or default)


def exported(source: str | os.PathLike[str]) -> Path:
    """The int8 export of a model. It is made anew when the model's files or the package change."""
    name = os.fspath(source)
    origin = catalog.folder_of(name) if name in catalog.names() else Path(name).resolve()
    files = [origin] if origin.is_file() else sorted(origin.glob("*"))
    files = [file for file in files if file.name not in ("README.md", catalog.FIGURES)]
    files += sorted(Path(keras_asr.__file__).parent.rglob("*.py"))
    stamps = [(file.name, (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]
    identity = name if name.startswith("hf://") else origin
    model_key, state_key = (
        hashlib.sha256(repr(x).encode()).hexdigest()[:12] for x in (identity, stamps)
    )
    path = cache_folder() / f"{model_key}-{state_key}.tflite"
    if not path.exists():
        model = keras_asr.zoo.load(source)
        print(f"Preparing {name} for quick starts; this happens once.", file=sys.stderr)
        keras_asr.export.to_tflite(model, path)
        for outdated in set(path.parent.glob(f"{model_key}-*.tflite")) - {path}:
            outdated.unlink(missing_ok=True)
    return path
