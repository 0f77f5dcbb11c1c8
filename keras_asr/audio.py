"""Any recording, as the 16 kHz mono float32 samples in [-1, 1] that every model hears."""

import io
import itertools
import math
import os
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

SAMPLE_RATE = 16000
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 1000, 768_000
MAX_CHANNELS = 64

# A path, the contents of an audio file, or samples.
Clip: TypeAlias = str | os.PathLike[str] | bytes | np.ndarray

_BLOCK = 1 << 16
_MIX_FRAME = 1024
# Decoders and float recorders overshoot 1 a little; only integer scales reach this far.
_MAX_FLOAT_PEAK = 32.0
# These hold no sound, only the names of other files or of network streams.
_PLAYLISTS = {"concat", "dash", "hls", "imf", "rtp", "rtsp", "sap", "sdp"}


def load(
    clip: Clip,
    sample_rate: int | None = None,
    *,
    offset: float = 0.0,
    duration: float | None = None,
) -> np.ndarray:
    """Reads a clip, or `duration` seconds of it from `offset`, as float32 `[samples]`.

    `sample_rate` is required for an array and unused for a file, which states its own.
    """
    if not (0 <= offset < math.inf and 0 <= (duration or 0) < math.inf):
        raise ValueError(f"offset {offset} and duration {duration} must be seconds, 0 or more")
    # Both sample grids meet at whole seconds, so a segment equals that part of the whole.
    first_second = max(0, math.floor(offset - 0.1))
    start = round((offset - first_second) * SAMPLE_RATE)
    stop = math.inf if duration is None else start + round(duration * SAMPLE_RATE)
    pieces, count = [], 0
    for block in _blocks(clip, sample_rate, first_second):
        pieces.append(block)
        count += len(block)
        if count >= stop:
            break
    return _join(pieces)[start : int(min(count, stop))]


def blocks(clip: Clip, sample_rate: int | None = None) -> Iterator[np.ndarray]:
    """Yields the samples of `load(clip)` a few seconds at a time, in constant memory."""
    return _blocks(clip, sample_rate, 0)


def duration(path: str | os.PathLike[str] | bytes) -> float:
    """Seconds of sound in a file: from a WAV or FLAC header, otherwise by decoding."""
    with _named_errors(path), _open(path) as container:
        stream = container.streams.audio[0]
        if stream.duration and stream.codec_context.name.startswith(("pcm_", "flac")):
            return float(stream.duration * stream.time_base)
        return sum(frame.samples / frame.sample_rate for frame in _frames(container))


def to_wav(samples: np.ndarray) -> bytes:
    """The contents of a 16-bit WAV file that holds samples from `load`."""
    contents = io.BytesIO()
    with wave.open(contents, "wb") as writer:
        writer.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        writer.writeframes(np.rint(samples * 32768).clip(-32768, 32767).astype(np.int16).tobytes())
    return contents.getvalue()


class Resampler:
    """Converts a stream of chunks, such as a microphone's. How it is cut changes no sample."""

    def __init__(self, sample_rate: int) -> None:
        if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
            raise ValueError(
                f"sample rate {sample_rate} is outside {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz"
            )
        self.sample_rate = round(float(sample_rate))
        self._reset()

    def push(self, chunk: np.ndarray) -> np.ndarray:
        """Takes `[samples]` or channels in either order, and returns the samples now ready."""
        chunk = np.asarray(chunk)
        if chunk.size == 0:
            return _join([])
        # Later chunks may be shorter than they are wide, so the first one fixes the order.
        if self._channels_first is None:
            self._channels_first = _has_channels_first(chunk)
        return self._push(chunk.T if self._channels_first else chunk)

    def flush(self) -> np.ndarray:
        """Returns the last samples, and is then ready for another stream."""
        tail = _join([self._resample(self._mixer.flush()), self._convert(None)])
        self._reset()
        return tail

    def _reset(self) -> None:
        self._channels_first: bool | None = None
        self._mixer = _Mixer()
        self._converter: Any = None

    def _push(self, samples: np.ndarray) -> np.ndarray:
        return self._resample(self._mixer.push(_to_float(samples).reshape(len(samples), -1)))

    def _resample(self, mono: np.ndarray) -> np.ndarray:
        if self.sample_rate == SAMPLE_RATE or not len(mono):
            return mono.clip(-1, 1)
        import av

        if self._converter is None:
            self._converter = av.AudioResampler("flt", "mono", SAMPLE_RATE)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(mono)[None], "flt", "mono")
        frame.sample_rate = self.sample_rate
        return self._convert(frame)

    def _convert(self, frame: Any) -> np.ndarray:
        frames = self._converter.resample(frame) if self._converter else []
        return _join([converted.to_ndarray()[0] for converted in frames]).clip(-1, 1)


class _Mixer:
    """Averages channels, or keeps one while they cancel, as a miswired cable makes them do."""

    def __init__(self) -> None:
        self._pending: np.ndarray | None = None
        self._energy: np.ndarray | None = None

    def push(self, samples: np.ndarray) -> np.ndarray:
        if self._pending is not None:
            if samples.shape[1] != self._pending.shape[1]:
                raise ValueError("the number of audio channels changed between chunks")
            samples = np.concatenate([self._pending, samples])
        if samples.shape[1] == 1:
            return samples[:, 0]
        whole = len(samples) - len(samples) % _MIX_FRAME
        self._pending = samples[whole:].copy()
        return self._mix(samples[:whole])

    def flush(self) -> np.ndarray:
        if self._pending is None:
            return _join([])
        count = len(self._pending)
        return self._mix(np.pad(self._pending, [(0, _MIX_FRAME - count), (0, 0)]))[:count]

    def _mix(self, samples: np.ndarray) -> np.ndarray:
        channels = samples.shape[1]
        # The candidates are each channel and, last, their mean: [candidate, frame, sample].
        candidates = np.empty((channels + 1, len(samples)), np.float32)
        candidates[:-1] = samples.T
        candidates[-1] = sum(candidates[:-1]) / channels
        candidates = candidates.reshape(channels + 1, -1, _MIX_FRAME)
        before = np.zeros((channels + 1, 1)) if self._energy is None else self._energy
        energy = np.hstack([before, np.square(candidates).sum(axis=2)]).cumsum(axis=1)
        self._energy, energy = energy[:, -1:], energy[:, 1:]
        # Unrelated channels keep 1/channels of their energy in the mean; far less is cancelling.
        typical = energy[:-1].mean(axis=0)
        first_live = (energy[:-1] >= typical / 2).argmax(axis=0)
        choice = np.where(energy[-1] < typical / channels / 4, first_live, channels)
        return candidates[choice, np.arange(len(choice))].ravel()


def _blocks(clip: Clip, sample_rate: int | None, first_second: int) -> Iterator[np.ndarray]:
    if isinstance(clip, str | os.PathLike | bytes):
        pieces = _file_pieces(clip, first_second)
    else:
        pieces = _array_pieces(np.asarray(clip), sample_rate, first_second)
    with _named_errors(clip):
        # Joined recordings may change their rate or channels midway.
        for (rate, _), run in itertools.groupby(pieces, lambda p: (p[0], p[1].shape[1:])):
            resampler = Resampler(rate)
            yield from filter(len, (resampler._push(samples) for _, samples in run))
            yield from filter(len, [resampler.flush()])


def _array_pieces(
    samples: np.ndarray, sample_rate: int | None, first_second: int
) -> Iterator[tuple[int, np.ndarray]]:
    if sample_rate is None:
        raise ValueError("an array of samples needs its rate, such as sample_rate=16000")
    sample_rate = Resampler(sample_rate).sample_rate
    if samples.size == 0:
        return
    if _has_channels_first(samples):
        samples = samples.T
    if samples.dtype == np.int32 and 0 < max(int(samples.max()), -int(samples.min())) <= 32768:
        raise ValueError("these int32 samples are at 16-bit scale: convert them to int16")
    for start in range(first_second * sample_rate, len(samples), _BLOCK):
        yield sample_rate, samples[start : start + _BLOCK]


def _has_channels_first(samples: np.ndarray) -> bool:
    if samples.ndim not in (1, 2) or (samples.ndim == 2 and min(samples.shape) > MAX_CHANNELS):
        raise ValueError(
            f"audio must be [samples], or 2-D with up to {MAX_CHANNELS} channels, "
            f"not of shape {samples.shape}"
        )
    return samples.shape[0] < samples.shape[-1]


def _to_float(samples: np.ndarray) -> np.ndarray:
    kind, bits = samples.dtype.kind, 8 * samples.dtype.itemsize
    if kind == "f":
        peak = float(np.abs(samples).max())
        if not math.isfinite(peak):
            raise ValueError("the audio holds NaN or infinite samples")
        if peak > _MAX_FLOAT_PEAK:
            raise ValueError(
                f"float samples must lie in [-1, 1] but reach {peak:g}: "
                "if they are at 16-bit scale, divide them by 32768"
            )
        return samples.astype(np.float32, copy=False)
    if kind not in "iu":
        raise ValueError(f"audio samples must be integers or floats, not {samples.dtype}")
    if bits == 64:  # Nothing records 64 bits: this is a list of Python integers.
        kind, bits = "i", 16
        if samples.min() < -32768 or samples.max() > 32767:
            raise ValueError(f"{samples.dtype} samples must be at 16-bit scale")
    scaled = samples.astype(np.float32) / np.float32(2 ** (bits - 1))
    return scaled - 1 if kind == "u" else scaled


def _file_pieces(file: Any, first_second: int) -> Iterator[tuple[int, np.ndarray]]:
    """Yields the sample rate and `[samples, channels]`, from `first_second` on."""
    with _open(file) as container:
        stream = container.streams.audio[0]
        origin = (stream.start_time or 0) * stream.time_base
        # Lossy decoders need a run-up, so land early.
        seeking = first_second > 2
        if seeking:
            container.seek(int((origin + first_second - 1) / stream.time_base), stream=stream)
        skip = None
        for (rate, *_), run in itertools.groupby(_frames(container), _frame_format):
            batch, count = [], 0
            for frame in run:
                if skip is None:
                    landed = frame.pts * stream.time_base - origin if seeking else 0
                    skip = max(0, round((first_second - landed) * rate))
                samples = _frame_samples(frame)[skip:]
                skip = max(0, skip - frame.samples)
                batch.append(samples)
                count += len(samples)
                if count >= _BLOCK:
                    yield rate, np.concatenate(batch)
                    batch, count = [], 0
            if count:
                yield rate, np.concatenate(batch)


def _frame_format(frame: Any) -> tuple[int, int, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name


def _frame_samples(frame: Any) -> np.ndarray:
    samples = frame.to_ndarray()
    return samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)


def _frames(container: Any) -> Iterator[Any]:
    """Decodes the first sound track, past the odd bad packet that a tag or a cut end makes."""
    import av

    good = bad = 0
    for packet in container.demux(container.streams.audio[0]):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            bad += 1
        else:
            good += len(frames)
            yield from frames
    if bad > 2 + good / 100 or (bad and not good):
        raise ValueError(f"the audio is damaged: {bad} of {good + bad} packets do not decode")


@contextmanager
def _open(file: Any) -> Iterator[Any]:
    source = io.BytesIO(file) if isinstance(file, bytes) else f"file:{_local_path(file)}"
    import av

    options = {
        "protocol_whitelist": "file",
        "format_whitelist": ",".join(av.formats_available - _PLAYLISTS),
    }
    try:
        with av.open(source, "r", container_options=options, metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise ValueError("the file has no sound track")
            yield container
    except av.FFmpegError as error:
        raise ValueError(f"not audio that can be read ({error.strerror})") from error


def _local_path(file: str | os.PathLike[str]) -> Path:
    path = Path(file)
    if not path.exists():
        hint = " (only local files are read, not URLs)" if ":/" in str(file)[2:] else ""
        raise FileNotFoundError(f"{file}: no such file{hint}")
    if path.is_dir():
        raise IsADirectoryError(f"{file}: this is a folder, not an audio file")
    if path.is_file() and path.stat().st_size == 0:
        raise ValueError("the file is empty")
    return path


@contextmanager
def _named_errors(clip: Clip) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if isinstance(clip, str | os.PathLike):
            raise ValueError(f"{clip}: {error}") from error
        raise


def _join(pieces: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(pieces) if pieces else np.zeros(0, np.float32)
