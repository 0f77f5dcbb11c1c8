"""Turning whatever the user has into a corpus."""

import json
from pathlib import Path
from typing import Any

from keras_asr.data.corpus import Corpus, Utterance


def load(source: Any) -> Corpus:
    """Reads a manifest, or a list of manifests, utterances or (audio, text) pairs."""
    if isinstance(source, Corpus):
        return source
    if isinstance(source, Utterance):
        return Corpus([source])
    if isinstance(source, tuple):
        return Corpus([Utterance(*source)])
    if isinstance(source, list):
        return Corpus(utterance for item in source for utterance in load(item))
    path = Path(source)
    rows = map(json.loads, path.read_text("utf-8").splitlines())
    return Corpus(
        Utterance(path.parent / row["audio"], row["text"], row.get("speaker"), row.get("duration"))
        for row in rows
    )
