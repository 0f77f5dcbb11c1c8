"""The samples of a local audio or video file, at the file's own rate."""

import io
import itertools
import os
import wave
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from keras_asr.audio.resampling import MAX_FLOAT_PEAK

# A path, or a file's contents.
AudioFile: TypeAlias = str | os.PathLike[str] | bytes
# A sample rate, and `[samples, channels]`.
Piece: TypeAlias = tuple[int, np.ndarray]

BLOCK = 1 << 16

# These hold no sound, only the names of other files or of network streams.
_PLAYLISTS = {"concat", "dash", "hls", "imf", "rtp", "rtsp", "sap", "sdp", "vobsub"}
# Other codecs report wrong times after a seek, and are decoded from the start.
_SEEKABLE_CODECS = ("pcm_", "flac", "alac", "mp3", "aac", "opus", "vorbis")


def pieces(file: AudioFile, first_second: int) -> Iterator[Piece]:
    """Yields the file's sound from `first_second` on, about `BLOCK` samples at a time."""
    with _open_bytes(file) as handle:
        if reader := _plain_wav(handle):
            rate, channels = reader.getframerate(), reader.getnchannels()
            reader.setpos(min(first_second * rate, reader.getnframes()))
            while count := min(BLOCK, reader.getnframes() - reader.tell()):
                yield rate, np.frombuffer(reader.readframes(count), np.int16).reshape(-1, channels)
            return
        with _open_container(file) as container:
            frames = _frames(container, big_endian=_magic(handle) == b"RIFX")
            decoded = _batched(_samples_from(container, frames, first_second))
            is_float = container.streams.audio[0].codec_context.name.startswith("pcm_f")
            yield from _at_unit_scale(decoded) if is_float else decoded


def duration(file: AudioFile) -> float:
    with _open_bytes(file) as handle:
        if reader := _plain_wav(handle):
            return reader.getnframes() / reader.getframerate()
        if _magic(handle) == b"fLaC":
            with _open_container(file) as container:
                stream = container.streams.audio[0]
                if stream.duration:
                    return float(stream.duration * stream.time_base)
    return float(sum(len(samples) / rate for rate, samples in pieces(file, 0)))


def _open_bytes(file: AudioFile) -> BinaryIO:
    if isinstance(file, bytes):
        return io.BytesIO(file)
    path = Path(file)
    if not path.exists():
        hint = " (only local files are read, not URLs)" if ":/" in str(file)[2:] else ""
        raise FileNotFoundError(f"{file}: no such file{hint}")
    if not path.is_file():
        raise OSError(f"{file}: a {'folder' if path.is_dir() else 'stream'}, not an audio file")
    if path.stat().st_size == 0:
        raise ValueError("the file is empty")
    return path.open("rb")


def _magic(handle: BinaryIO) -> bytes:
    handle.seek(0)
    return handle.read(4)


def _plain_wav(handle: BinaryIO) -> wave.Wave_read | None:
    """Opens a 16-bit WAV whose header is true. Most training clips are such, and FFmpeg
    takes far longer to probe one than it takes to read it."""
    size = handle.seek(0, os.SEEK_END)
    if _magic(handle) != b"RIFF" or int.from_bytes(handle.read(4), "little") + 8 != size:
        return None
    handle.seek(0)
    with suppress(wave.Error, EOFError, RuntimeError):
        reader = wave.Wave_read(handle)
        is_whole = 0 < 2 * reader.getnframes() * reader.getnchannels() <= size - handle.tell()
        if reader.getsampwidth() == 2 and reader.getframerate() and is_whole:
            return reader
    return None


@contextmanager
def _open_container(file: AudioFile) -> Iterator[Any]:
    import av

    source = io.BytesIO(file) if isinstance(file, bytes) else f"file:{file}"
    options = {
        "protocol_whitelist": "file",
        "format_whitelist": ",".join(av.formats_available - _PLAYLISTS),
    }
    # Before version 19, PyAV must be told to open a file whose tags are not UTF-8.
    lenient: Any = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        with av.open(source, "r", container_options=options, **lenient) as container:
            if not container.streams.audio or container.streams.audio[0].codec_context is None:
                raise ValueError("the file has no sound track that can be read")
            yield container
    except av.FFmpegError as error:
        raise ValueError(f"not audio that can be read ({error.strerror})") from error


def _frames(container: Any, big_endian: bool) -> Iterator[Any]:
    """Decodes the first sound track, past the odd bad packet that a tag or a cut end makes."""
    import av

    stream = container.streams.audio[0]
    codec = stream.codec_context
    if big_endian and codec.name.endswith("le"):
        # FFmpeg reads a RIFX header, then decodes the samples as little-endian noise.
        codec = av.CodecContext.create(codec.name[:-2] + "be", "r")
        stated = stream.codec_context
        codec.sample_rate, codec.layout = stated.sample_rate, stated.layout
    good = bad = 0
    for packet in container.demux(stream):
        try:
            frames = codec.decode(packet)
        except av.InvalidDataError:
            bad += 1
        else:
            good += len(frames)
            yield from frames
    if bad > 2 + good / 100 or (bad and not good):
        raise ValueError(f"the audio is damaged: {bad} of {good + bad} packets do not decode")


def _samples_from(container: Any, frames: Iterator[Any], first_second: int) -> Iterator[Piece]:
    stream = container.streams.audio[0]
    first = next(frames, None)
    if first is None:
        return
    position = 0
    if first_second > 2 and stream.codec_context.name.startswith(_SEEKABLE_CODECS):
        # Times count from the first sample decoded, which encoder delay can put after zero.
        origin = first.pts
        # Lossy decoders need a run-up, so land early.
        container.seek(origin + int((first_second - 1) / stream.time_base), stream=stream)
        first = next(frames, None)
        if first is None:
            return
        position = (first.pts - origin) * stream.time_base
        if position > first_second:
            raise ValueError(f"cannot seek to {first_second} s: convert the file to WAV or FLAC")
    skip = round((first_second - position) * first.sample_rate)
    for frame in itertools.chain([first], frames):
        if skip < frame.samples:
            yield frame.sample_rate, _to_array(frame)[skip:]
        skip = max(0, skip - frame.samples)


def _to_array(frame: Any) -> np.ndarray:
    if frame.format.is_planar and frame.layout.nb_channels >= 8:
        import av

        # Older PyAV releases crash when they count eight or more planes, as in 7.1 sound.
        (frame,) = av.AudioResampler(frame.format.packed).resample(frame)
    samples = frame.to_ndarray()
    return samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)


def _batched(small: Iterator[Piece]) -> Iterator[Piece]:
    for (rate, *_), run in itertools.groupby(small, lambda p: (p[0], p[1].shape[1], p[1].dtype)):
        batch, count = [], 0
        for _, samples in run:
            batch.append(samples)
            count += len(samples)
            if count >= BLOCK:
                yield rate, np.concatenate(batch)
                batch, count = [], 0
        if batch:
            yield rate, np.concatenate(batch)


def _at_unit_scale(decoded: Iterator[Piece]) -> Iterator[Piece]:
    """Rescales a float file that was written at 16-bit scale, judging by its first sound."""
    scale = None
    for rate, samples in decoded:
        if scale is None and samples.any():
            scale = 32768 if np.abs(samples).max() > MAX_FLOAT_PEAK else 1
        yield rate, samples / (scale or 1)
