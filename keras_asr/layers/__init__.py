"""Front ends, encoders, attentions and decoders, as Keras layers that run on any backend."""

from keras_asr.layers.attention.base import Attended, Attention, Query
from keras_asr.layers.attention.content import (
    AdditiveAttention,
    ConcatAttention,
    DotAttention,
    GeneralAttention,
    MlpDotAttention,
)
from keras_asr.layers.attention.local import (
    FixedContext,
    MonotonicLocalAttention,
    PredictiveLocalAttention,
)
from keras_asr.layers.attention.location import LocationAttention
from keras_asr.layers.attention.multihead import MultiHeadAttention
from keras_asr.layers.attention.stochastic import HardAttention, SoftAttention
from keras_asr.layers.augmentation import SpecAugment
from keras_asr.layers.base import Memory, attentions
from keras_asr.layers.ctc import CtcHead
from keras_asr.layers.decoders.convs2s import ConvS2sDecoder
from keras_asr.layers.decoders.recurrent import RecurrentDecoder
from keras_asr.layers.decoders.transformer import TransformerDecoder
from keras_asr.layers.encoders.convs2s import ConvS2sEncoder
from keras_asr.layers.encoders.deep_conv import DeepConvEncoder
from keras_asr.layers.encoders.recurrent import RecurrentEncoder
from keras_asr.layers.encoders.transformer import TransformerEncoder
from keras_asr.layers.encoders.whisper import WhisperEncoder, WhisperFrontend, WhisperMel
from keras_asr.layers.frontend import LogMel, Mfcc
from keras_asr.layers.linear import Linear
from keras_asr.layers.recurrent import Recurrent
from keras_asr.layers.transformer import ScaledDotProductAttention

__all__ = [
    "AdditiveAttention",
    "Attended",
    "Attention",
    "ConcatAttention",
    "ConvS2sDecoder",
    "ConvS2sEncoder",
    "CtcHead",
    "DeepConvEncoder",
    "DotAttention",
    "FixedContext",
    "GeneralAttention",
    "HardAttention",
    "Linear",
    "LocationAttention",
    "LogMel",
    "Memory",
    "Mfcc",
    "MlpDotAttention",
    "MonotonicLocalAttention",
    "MultiHeadAttention",
    "PredictiveLocalAttention",
    "Query",
    "Recurrent",
    "RecurrentDecoder",
    "RecurrentEncoder",
    "ScaledDotProductAttention",
    "SoftAttention",
    "SpecAugment",
    "TransformerDecoder",
    "TransformerEncoder",
    "WhisperEncoder",
    "WhisperFrontend",
    "WhisperMel",
    "attentions",
]
