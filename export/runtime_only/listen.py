"""Prints each utterance in raw sound from standard input, without TensorFlow.

arecord -q -t raw -f S16_LE -r 16000 -c 1 | python listen.py model.tflite
"""

import sys

import numpy as np

from keras_asr.runtime import Recognizer

stream = Recognizer(sys.argv[1]).stream(sample_rate=16000)
while True:
    chunk = sys.stdin.buffer.read(3200)
    for update in stream.push(np.frombuffer(chunk, "<i2")) if chunk else stream.finish():
        if update.final and update.text:
            print(update.text, flush=True)
    if not chunk:
        break
