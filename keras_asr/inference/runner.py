"""Running the recognition graph from Python, in batches of similar length."""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import tensorflow as tf

from keras_asr.audio import SAMPLE_RATE
from keras_asr.audio.batching import padded
from keras_asr.decoding.options import SearchOptions
from keras_asr.decoding.scorers.base import ALIVE
from keras_asr.inference.find_speech import find_speech
from keras_asr.inference.pipeline import Pipeline, WindowOutputs
from keras_asr.layers.base import Nest
from keras_asr.layers.loops import has_gpu, whole_loops
from keras_asr.runtime.windows import Outputs

BATCH_SIGNATURE = (
    tf.TensorSpec([None, None], tf.float32, "audio"),
    tf.TensorSpec([None], tf.int32, "lengths"),
    tf.TensorSpec([None], tf.int32, "language"),
)
_BATCH_SAMPLES = 120 * SAMPLE_RATE
_BATCH_HYPOTHESES = 64
_GRAPHS_KEPT = 8
_NO_OPTIMISER = tf.compat.v1.ConfigProto(
    graph_options={"rewrite_options": {"disable_meta_optimizer": True}}
).SerializeToString()


def similar_lengths(lengths: Sequence[int], most: int) -> Iterator[list[int]]:
    """Groups of at most `most` indices, each of which pads to a bounded size with little waste."""
    group: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        size = (len(group) + 1) * lengths[index]
        wasteful = group and lengths[index] > 1.5 * lengths[group[0]] + SAMPLE_RATE
        if group and (len(group) >= most or size > _BATCH_SAMPLES or wasteful):
            yield group
            group = []
        group.append(index)
    yield group


@whole_loops()
def _traced(function: Callable[..., Nest], *specs: tf.TensorSpec) -> Callable[..., Nest]:
    graph = tf.function(function, autograph=False).get_concrete_function(*specs)
    return graph if has_gpu() else functools.partial(_call_unoptimised, graph)


def _call_unoptimised(graph: tf.types.experimental.ConcreteFunction, *inputs: tf.Tensor) -> Nest:
    """On a processor, TensorFlow's optimiser doubles the first call's time and saves none later."""
    outputs = tf.raw_ops.StatefulPartitionedCall(
        args=[*inputs, *graph.captured_inputs],
        Tout=[output.dtype for output in graph.outputs],
        f=graph,
        config_proto=_NO_OPTIMISER,
    )
    return tf.nest.pack_sequence_as(graph.structured_outputs, outputs)


class Runner:
    """Traces one graph for each set of options. Lengths and batch sizes never cause a new trace."""

    def __init__(self, pipeline: Callable[[SearchOptions], Pipeline], window: int) -> None:
        self._pipeline = pipeline
        self._tracing = threading.Lock()
        self._find_speech = tf.function(
            functools.partial(find_speech, window=window), [tf.TensorSpec([None])], autograph=False
        )
        self.graph = functools.lru_cache(_GRAPHS_KEPT)(self._trace)
        self._methods = functools.cache(_traced)

    def _trace(self, options: SearchOptions) -> Callable[..., WindowOutputs]:
        def function(audio: tf.Tensor, lengths: tf.Tensor, language: tf.Tensor) -> WindowOutputs:
            return self._pipeline(options)(audio, lengths, language)

        return _traced(function, *BATCH_SIGNATURE)

    def call(self, method: Callable[..., Nest], *vectors: np.ndarray) -> Nest:
        """Run one of the model's methods as a graph, which is traced once for all lengths."""
        with self._tracing:
            graph = self._methods(method, *(tf.TensorSpec([None], x.dtype) for x in vectors))
        return graph(*map(tf.constant, vectors))

    def find_speech(self, samples: np.ndarray) -> Outputs:
        return {name: values.numpy() for name, values in self._find_speech(samples).items()}

    def run(
        self, options: SearchOptions, windows: Sequence[np.ndarray], languages: Sequence[int]
    ) -> list[list[Outputs]]:
        """The hypotheses for each window, best first."""
        with self._tracing:
            graph = self.graph(options)
        results: dict[int, list[Outputs]] = {}
        most = max(1, _BATCH_HYPOTHESES // options.beam)
        for group in similar_lengths([len(window) for window in windows], most):
            inputs = (
                *padded([windows[i] for i in group]),
                np.array([languages[i] for i in group], np.int32),
            )
            outputs = {
                name: x.numpy() for name, x in graph(*map(tf.constant, inputs))._asdict().items()
            }
            rows: list[Outputs] = [
                dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)
            ]
            each = len(rows) // len(group)
            for place, index in enumerate(group):
                best, *others = rows[place * each : (place + 1) * each]
                results[index] = [best, *(row for row in others if row["score"] > ALIVE)]
        return [results[index] for index in range(len(windows))]
