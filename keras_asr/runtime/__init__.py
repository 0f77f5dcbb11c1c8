"""Running exported `.tflite` files with NumPy and LiteRT alone: no TensorFlow, no Keras."""

from keras_asr.runtime.recognizer import Recognizer

__all__ = ["Recognizer"]
