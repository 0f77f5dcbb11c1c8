"""Turning whatever the user has into a corpus."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from keras_asr import audio
from keras_asr.data.corpus import Corpus, Utterance
from keras_asr.data.folders import read_folder
from keras_asr.data.locating import Locator
from keras_asr.data.manifests import read_manifest
from keras_asr.data.rows import find_columns, naming, to_utterance
from keras_asr.data.storage import Spool, StoredAudio
from keras_asr.data.tfrecords import is_tfrecord, read_tfrecords


def load(source: Any, sample_rate: int | None = None) -> Corpus:
    """Reads transcribed speech, in any of the forms that docs/data.md lists.

    `source` is a manifest, a corpus folder, a glob pattern, a `tf.data.Dataset`, or a list of
    those or of (audio, text) pairs. `sample_rate` is the rate of arrays that do not state one.
    """
    if isinstance(source, Corpus):
        return source
    return Corpus(_read(source, _ItemReader(sample_rate)))


def _read(source: Any, read_item: "_ItemReader") -> Iterator[Utterance]:
    if isinstance(source, str | os.PathLike):
        yield from _read_path(source)
        return
    if _is_dataset(source):
        source = _dataset_items(source)
    if not isinstance(source, Iterable) or isinstance(source, Mapping | bytes):
        raise ValueError(f"cannot read data from {source!r:.60}: give a path, list or dataset")
    for number, item in enumerate(source, 1):
        if isinstance(item, Utterance):
            yield item
        elif isinstance(item, str | os.PathLike | Corpus) or _is_dataset(item):
            yield from _read(item, read_item)
        else:
            with naming("data", "item", number):
                yield read_item(item, f"item {number}")


def _read_path(source: str | os.PathLike[str]) -> Iterator[Utterance]:
    given = Path(source).expanduser()
    paths = [given] if given.exists() else sorted(map(Path, glob.glob(str(given))))  # noqa: PTH207
    if not paths or source == "":
        raise FileNotFoundError(f"{source}: no such local file or folder")
    for path in paths:
        if path.is_dir():
            utterances = list(read_folder(path))
        else:
            utterances = list(read_tfrecords(path) if is_tfrecord(path) else read_manifest(path))
        if not utterances:
            raise ValueError(f"{path}: holds no transcribed audio")
        yield from utterances


def _is_dataset(source: Any) -> bool:
    return hasattr(source, "as_numpy_iterator")


def _dataset_items(dataset: Any) -> Iterator[Any]:
    import tensorflow as tf

    if dataset.cardinality() == tf.data.INFINITE_CARDINALITY:
        raise ValueError("the dataset never ends: remove its repeat()")
    for item in dataset.as_numpy_iterator():
        if not isinstance(item, tuple | Mapping):
            raise ValueError("a dataset must yield (audio, text) pairs or dicts")
        yield item


class _ItemReader:
    """Reads pairs and dicts. Samples go to a temporary file, so that memory stays level."""

    def __init__(self, sample_rate: int | None) -> None:
        self._sample_rate = sample_rate
        self._locate = Locator(Path.cwd())

    @cached_property
    def _spool(self) -> Spool:
        return Spool()

    def __call__(self, item: Any, name: str) -> Utterance:
        if isinstance(item, tuple | list) and len(item) == 2:
            item = {"audio": item[0], "text": item[1]}
        if not isinstance(item, Mapping):
            raise ValueError(f"expected an (audio, text) pair or a dict, not {item!r:.60}")
        columns = find_columns(tuple(item))
        row = {**item, **{key: _plain(item[key]) for key, _ in columns.values()}}
        utterance = to_utterance(row, lambda clip: clip)
        clip: Any = utterance.audio
        rate = row[columns["sample_rate"][0]] if "sample_rate" in columns else self._sample_rate
        if isinstance(clip, Mapping):  # The audio column of a Hugging Face dataset.
            rate = clip.get("sampling_rate", rate)
            forms = (clip.get(key) for key in ("array", "bytes", "path"))
            clip = _plain(next((form for form in forms if form is not None), ""))
        if isinstance(clip, str | os.PathLike):
            return replace(utterance, audio=self._locate(os.fspath(clip)))
        return replace(utterance, audio=self._store(clip, rate, name))

    def _store(self, clip: Any, rate: int | None, name: str) -> StoredAudio:
        contents = clip if isinstance(clip, bytes) else audio.to_wav(audio.load(clip, rate))
        return self._spool.add(contents, name)


def _plain(value: Any) -> Any:
    """Undoes TensorFlow's bytes for text, leaving the contents of audio files alone."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        raise ValueError("expected one utterance, not a batch: call unbatch() on the dataset")
    if isinstance(value, bytes) and b"\0" not in value:
        return value.decode()
    return value
