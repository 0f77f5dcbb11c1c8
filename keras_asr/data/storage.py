"""Audio kept inside a larger file, and read back by position."""

import os
import tempfile
import threading
import weakref
from dataclasses import dataclass
from pathlib import Path


class Spool:
    """A temporary file, deleted when the last utterance that points into it is."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="keras-asr-")  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, contents: bytes, name: str) -> "StoredAudio":
        with self._lock:
            position = self._file.seek(0, os.SEEK_END)
            self._file.write(contents)
        return StoredAudio(self, position, len(contents), name)

    def read(self, position: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(position)
            return self._file.read(size)


@dataclass(frozen=True, slots=True)
class StoredAudio:
    """Where the contents of one audio file lie in a TFRecord shard or a spool."""

    store: Path | Spool
    position: int
    size: int
    name: str

    def read(self) -> bytes:
        if isinstance(self.store, Spool):
            return self.store.read(self.position, self.size)
        with self.store.open("rb") as file:
            file.seek(self.position)
            return file.read(self.size)

    def __str__(self) -> str:
        return self.name
