"""Made-up sounds and audio files for tests."""

import av
import numpy as np
import soundfile


def chord(rate, seconds=1.0):
    """A gliding sound below 3 kHz, defined by formula so that it is known at any rate."""
    time = np.arange(round(rate * seconds)) / rate
    return 0.3 * np.sin(2 * np.pi * (300 + 40 * time) * time) + 0.2 * np.sin(
        2 * np.pi * 2210 * time
    )


def write_wav(path, seconds=0.2):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, chord(16000, seconds), 16000)
    return path


def encode(path, codec, rate, seconds, layout="mono", video=False):
    """Writes `chord` in any codec, on every channel."""
    with av.open(str(path), "w") as container:
        if video:
            pictures = container.add_stream("mpeg4", 5, width=32, height=32)
        stream = container.add_stream(codec, rate, layout=layout) if codec else None
        if video:
            black = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            for _ in range(int(5 * seconds)):
                container.mux(pictures.encode(black.reformat(format="yuv420p")))
            container.mux(pictures.encode(None))
        if stream:
            samples = np.repeat(chord(rate, seconds), stream.codec_context.layout.nb_channels)
            frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", layout)
            frame.sample_rate, frame.pts = rate, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
    return path
