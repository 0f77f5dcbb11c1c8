"""Export to a SavedModel that needs only TensorFlow."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from keras_asr.decoding.options import SearchOptions
from keras_asr.decoding.recognition import recognize
from keras_asr.decoding.runner import BATCH_SIGNATURE
from keras_asr.export.signatures import describe, encoded, traced, transcribe_signature
from keras_asr.export.verification import verify
from keras_asr.files import atomic_output
from keras_asr.layers.base import Tensor
from keras_asr.text.normalization import UNSPACED
from keras_asr.windows import Engine, Outputs


def to_saved_model(model: Any, folder: str | os.PathLike[str], **search: Any) -> Path:
    """Write a SavedModel to `folder`, once it has been seen to say what `model` says.

    It has the `transcribe` and `info` signatures of a TFLite export, and `serving_default`, which
    takes a padded batch of any length and returns strings.

    Args:
        **search: `beam`, `phrases`, `hotwords` or other `SearchOptions` to build in.
    """
    folder = Path(folder)
    if folder.is_dir() and any(folder.iterdir()) and not (folder / "saved_model.pb").exists():
        raise FileExistsError(f"{folder} holds other files, which an export would replace")
    options = model.search_options(**search)
    info = np.frombuffer(encoded(describe(model, options)), np.uint8)
    module = tf.Module()
    module.weights = [weight.value for weight in model.weights]
    signatures = {
        "serving_default": _batch_signature(model, options),
        "transcribe": transcribe_signature(model, options),
        "info": tf.function(
            lambda: {"info": tf.constant(info)}, autograph=False
        ).get_concrete_function(),
    }
    with atomic_output(folder) as temporary:
        saving = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, os.fspath(temporary), signatures, saving)
        verify(model, options, _engine(temporary, model), exact=True)
    return folder


def _batch_signature(model: Any, options: SearchOptions) -> Any:
    def transcribe_batch(
        audio: Tensor, lengths: Tensor, language: Tensor = None
    ) -> dict[str, Tensor]:
        language = tf.zeros_like(lengths) if language is None else language
        lengths = tf.clip_by_value(lengths, 0, tf.shape(audio)[1])

        def next_window(
            done: Tensor, text: Tensor, sure: Tensor, count: Tensor, spoken: Tensor
        ) -> Any:
            span = tf.range(tf.minimum(tf.reduce_max(lengths - done), model.window))
            places = tf.minimum(done[:, None] + span, tf.shape(audio)[1] - 1)
            window = tf.gather(audio, places, batch_dims=1)
            outputs = recognize(model, window, lengths - done, language, options)
            tokens = tf.cast(outputs["token_count"], tf.float32)
            return (
                done + outputs["consumed"],
                tf.strings.strip(text + " " + _strings(outputs["text"], outputs["text_length"])),
                sure + outputs["confidence"] * tokens,
                count + tokens,
                tf.where((count == 0) & (tokens > 0), outputs["language"], spoken),
            )

        zeros, nothing = tf.zeros_like(lengths), tf.zeros(tf.shape(lengths))
        _, text, sure, count, spoken = tf.while_loop(
            lambda done, *_: tf.reduce_any(done < lengths),
            next_window,
            (zeros, tf.fill(tf.shape(lengths), ""), nothing, nothing, zeros),
            shape_invariants=(tf.TensorShape([None]),) * 5,
        )
        return {
            "text": tf.strings.regex_replace(text, f"([{UNSPACED}，。]) ([{UNSPACED}])", r"\1\2"),
            "confidence": tf.math.divide_no_nan(sure, count),
            "language": tf.gather(["", *model.config.languages], spoken),
        }

    return traced(transcribe_batch, list(BATCH_SIGNATURE), model)


def _strings(text: Tensor, lengths: Tensor) -> Tensor:
    letters = tf.gather([bytes([byte]) for byte in range(256)], tf.cast(text, tf.int32))
    joined = tf.strings.substr(
        tf.strings.reduce_join(letters, axis=1), tf.zeros_like(lengths), lengths
    )
    return tf.strings.unicode_transcode(joined, "UTF-8", "UTF-8", errors="ignore")


def _engine(folder: Path, model: Any) -> Engine:
    loaded = tf.saved_model.load(os.fspath(folder))

    def run(windows: Sequence[np.ndarray], languages: Sequence[int]) -> list[Outputs]:
        results: list[Outputs] = []
        for window, language in zip(windows, languages, strict=True):
            extra = {"language": tf.constant([language])} if len(model.config.languages) > 1 else {}
            outputs = loaded.signatures["transcribe"](audio=tf.constant(window), **extra)
            results.append({name: values.numpy() for name, values in outputs.items()})
        return results

    return Engine(run, model.window, model.config.languages)
