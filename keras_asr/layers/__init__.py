"""Front ends, encoders, attentions and decoders, as Keras layers."""

from keras_asr.layers import frontend
from keras_asr.layers.attention import content, location, multihead
from keras_asr.layers.decoders import recurrent as _d
from keras_asr.layers.decoders import transformer as _u
from keras_asr.layers.encoders import recurrent as _e
from keras_asr.layers.encoders import transformer as _t
from keras_asr.layers.encoders import whisper
