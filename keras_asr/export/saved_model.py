"""Export to a SavedModel that needs only TensorFlow."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from keras_asr.audio.resampling import MAX_FLOAT_PEAK
from keras_asr.decoding.options import SearchOptions
from keras_asr.export.signatures import Signature, describe, encoded, traced, window_signatures
from keras_asr.export.verification import verify
from keras_asr.inference.long_audio import transcribe_whole
from keras_asr.inference.runner import BATCH_SIGNATURE
from keras_asr.layers.base import Tensor
from keras_asr.layers.export_mode import live_weights
from keras_asr.models.recognizer import SpeechRecognizer
from keras_asr.runtime.engine import Engine
from keras_asr.runtime.language import PREVIOUS, TRADITIONAL, TRANSLATE
from keras_asr.runtime.windows import Outputs
from keras_asr.support.files import atomic_output
from keras_asr.vad import load_detector


def to_saved_model(
    model: SpeechRecognizer, folder: str | os.PathLike[str], **search: object
) -> Path:
    """Write a SavedModel to `folder`, once it has been seen to say what `model` says.

    It has the signatures of a TFLite export, and `serving_default`, which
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
    module.weights = [weight.value for weight in (*model.weights, *load_detector().weights)]
    with live_weights():
        signatures = {
            "serving_default": _batch_signature(model, options),
            **window_signatures(model, options),
            "info": tf.function(
                lambda: {"info": tf.constant(info)}, autograph=False
            ).get_concrete_function(),
        }
    with atomic_output(folder) as temporary:
        saving = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, os.fspath(temporary), signatures, saving)
        verify(model.engine(**search), load_engine(temporary, model), "none")
    return folder


def _batch_signature(model: SpeechRecognizer, options: SearchOptions) -> Signature:
    def transcribe_batch(
        audio: Tensor, lengths: Tensor, language: Tensor = None
    ) -> dict[str, Tensor]:
        language = tf.zeros_like(lengths) if language is None else language
        with tf.control_dependencies(_checks(audio, lengths, language, len(model.languages) + 1)):
            lengths = tf.identity(lengths)
        return transcribe_whole(model.pipeline(options), model.languages, audio, lengths, language)

    return traced(transcribe_batch, list(BATCH_SIGNATURE), model)


def _checks(audio: Tensor, lengths: Tensor, language: Tensor, codes: int) -> list[tf.Operation]:
    """A server's clients get these messages, in place of wrong text or an operator's error."""
    rows, width = tf.unstack(tf.shape(audio))
    inside = tf.sequence_mask(tf.pad(lengths, [[0, rows]])[:rows], width)
    conditions = {
        "lengths and language must have one value for each row of audio": (
            tf.equal(tf.size(lengths), rows) & tf.equal(tf.size(language), rows)
        ),
        "lengths must lie between 0 and the width of audio": (lengths >= 0) & (lengths <= width),
        f"language must be 0 to {codes - 1}, plus {TRANSLATE} to translate or {TRADITIONAL} for "
        "traditional Chinese": (
            (language >= 0) & (language < PREVIOUS) & (language % TRANSLATE < codes)
        ),
        "audio must lie in [-1, 1]; divide 16-bit samples by 32768": (
            (tf.abs(audio) <= MAX_FLOAT_PEAK) | ~inside
        ),
    }
    return [tf.Assert(tf.reduce_all(holds), [message]) for message, holds in conditions.items()]


def load_engine(folder: Path, model: SpeechRecognizer) -> Engine:
    loaded = tf.saved_model.load(os.fspath(folder))

    def run(windows: Sequence[np.ndarray], languages: Sequence[int]) -> list[list[Outputs]]:
        results: list[list[Outputs]] = []
        for window, language in zip(windows, languages, strict=True):
            extra = {"language": tf.constant([language])} if len(model.config.languages) > 1 else {}
            outputs = loaded.signatures["transcribe"](audio=tf.constant(window), **extra)
            results.append([{name: values.numpy() for name, values in outputs.items()}])
        return results

    return Engine(run, model.window, model.config.languages)
