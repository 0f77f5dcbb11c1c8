"""What a run reports: lines on standard error, and TensorBoard summaries."""

import sys
from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf

from keras_asr.layers.base import Tensor


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Board:
    """Summaries for TensorBoard in `folder`. Without a folder, nothing is written."""

    def __init__(self, folder: Path | None) -> None:
        self._writer = tf.summary.create_file_writer(str(folder)) if folder else None

    def write(self, step: int, figures: Mapping[str, float], alignment: Tensor = None) -> None:
        if self._writer is None:
            return
        with self._writer.as_default(step):
            for name, value in figures.items():
                tf.summary.scalar(name, value)
            if alignment is not None:
                brightest = tf.reduce_max(alignment, axis=1, keepdims=True)
                picture = tf.math.divide_no_nan(alignment, brightest)
                tf.summary.image("alignment", picture[None, :, :, None])
        self._writer.flush()

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()
