"""Export to one TFLite file."""

import os
from collections.abc import Sequence
from pathlib import Path

from keras_asr.decoding.options import SearchOptions
from keras_asr.export.accelerator import SplitEncoder
from keras_asr.export.calibration import calibrate
from keras_asr.export.constants import narrow_constants
from keras_asr.export.conversion import convert
from keras_asr.export.frame_rate import at_one_frame_rate
from keras_asr.export.languages import for_languages
from keras_asr.export.lists import add_vocabulary, split_off_lists
from keras_asr.export.quantization import quantize_weights
from keras_asr.export.signatures import describe, encoded, window_signatures
from keras_asr.export.verification import recorded, verify
from keras_asr.export.writing import write
from keras_asr.models.recognizer import SpeechRecognizer
from keras_asr.runtime import Recognizer
from keras_asr.support.files import atomic_output
from keras_asr.support.registry import one_of
from keras_asr.support.resources import (
    rare_collections,
    release_memory,
    require_disk,
    require_memory,
)

_BYTES_PER_WEIGHT = {"int8": 1, "int4": 0.6, "float16": 2, "none": 4}
_LARGE_ENCODER = 100_000_000
_CONVERTER_BYTES = 400_000_000


def to_tflite(
    model: SpeechRecognizer,
    path: str | os.PathLike[str],
    quantize: str = "int8",
    languages: Sequence[str] | None = None,
    accelerator: str | None = None,
    **search: object,
) -> Path:
    """Write the whole recogniser to `path`, once it has been seen to say what `model` says.

    Args:
        quantize: the weights as "int8", "int4", "float16" or "none" (float32).
        languages: codes such as "en". The file then knows only these, and is smaller.
        accelerator: "gpu" adds the encoder in fixed shapes, which GPU and NPU delegates take.
        **search: `beam`, `phrases`, `hotwords` or other `SearchOptions` to build in.
    """
    one_of("quantize", quantize, *_BYTES_PER_WEIGHT)
    if accelerator is not None:
        one_of("accelerator", accelerator, "gpu")
    if Path(path).suffix.lower() != ".tflite":
        raise ValueError(f"{path}: the name must end in .tflite")
    size = int(model.count_params() * _BYTES_PER_WEIGHT[quantize])
    require_disk(size, path, "This export")
    # To verify the file, the runtime maps it and rearranges a copy of its weights.
    require_memory(_CONVERTER_BYTES + (4 if accelerator else 2) * size, "This export")
    if languages is None and quantize == "int4" and not model.language_model:
        languages = model.languages if len(model.languages) == 1 else None
    if languages is not None:
        model = for_languages(model, languages)
    if accelerator:
        model = at_one_frame_rate(model, model.search_options(**search))
    options = model.search_options(**search)
    with atomic_output(path) as temporary:
        with rare_collections():
            write_tflite(model, options, quantize, temporary, accelerator)
        release_memory()
        reference = recorded(model.engine(**search))
        release_memory()
        exported = Recognizer(temporary)
        verify(reference, exported.engine(), quantize)
        if accelerator:
            exported.encode_with(None)
            verify(reference, exported.engine(), quantize)
    return Path(path)


def write_tflite(
    model: SpeechRecognizer,
    options: SearchOptions,
    quantize: str,
    path: Path,
    accelerator: str | None = None,
) -> None:
    """The export itself, unverified."""
    info = {**describe(model, options), "quantization": quantize}
    split = SplitEncoder(model) if accelerator else None
    signatures, fixed = window_signatures(model, options, options.takes_lists), {}
    if split:
        info["accelerator"], fixed = split.describe(), split.fixed_signatures()
        signatures |= split.host_signatures(options, signatures["transcribe"]) | fixed
    file = convert(signatures)
    if quantize == "int4":
        quantize_weights(file, quantize, calibrate(model).moments)
        if not split:  # Delegates take constants only as they are.
            narrow_constants(file)
    elif quantize != "none":
        quantize_weights(file, quantize)
    if options.takes_lists:
        split_off_lists(file)
    add_vocabulary(file, model.output_tokenizer)
    # Without XNNPACK, four-bit weights are too slow even for the check of a GPU's first result.
    if split and split.count_params() > _LARGE_ENCODER and quantize != "int4":
        file.keep_from_delegates(fixed)
    file.add_info(encoded(info))
    write(file, path, fixed)
