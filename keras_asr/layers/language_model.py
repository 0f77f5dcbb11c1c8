"""An n-gram language model over a recogniser's own tokens, in tensor operations."""

import itertools

import keras
import numpy as np
from keras import ops

from keras_asr.layers.base import Block, Tensor, rows, serializable, shape_of
from keras_asr.layers.export_mode import folds_weights
from keras_asr.text.ngrams import SHARE_SCALE, Trie


@serializable
class LanguageModel(Block):
    """Holds a `Trie`. A state is `[n, order - 1]`: the nodes of the last one, two, ... tokens.

    Args:
        nodes, parents: how many nodes there are, and how many of them may have children.
        fan_out: the most children of one node.
    """

    def __init__(
        self,
        vocabulary_size: int,
        order: int,
        nodes: int,
        parents: int,
        fan_out: int,
        **kwargs: object,
    ) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.vocabulary_size, self.order, self.fan_out = vocabulary_size, order, fan_out

        def vector(name: str, size: int, dtype: str, start: object = "zeros") -> keras.Variable:
            return self.add_weight((size,), start, dtype, trainable=False, name=name)

        # A token that fine-tuning adds later starts out with this probability.
        uniform = keras.initializers.Constant(1 / vocabulary_size)
        self.unigrams = vector("unigrams", vocabulary_size, "float32", uniform)
        self.roots = vector("roots", vocabulary_size, "int32")
        self.tokens = vector("tokens", nodes, "uint8" if vocabulary_size <= 256 else "int32")
        self.shares = vector("shares", nodes, "uint8")
        self.children = vector("children", parents + 1, "int32")
        self.built = True

    @staticmethod
    def sizes(trie: Trie) -> dict[str, int]:
        fan_out = max(1, int(np.diff(trie.children).max()))
        return {"nodes": len(trie.tokens), "parents": len(trie.children) - 1, "fan_out": fan_out}

    def fill(self, trie: Trie) -> None:
        for name, values in trie._asdict().items():
            weight = getattr(self, name)
            weight.assign(values.astype(weight.dtype))

    def initial_state(self, count: Tensor) -> Tensor:
        return ops.zeros((count, self.order - 1), "int32")

    def _first_child(self, nodes: Tensor) -> Tensor:
        run = np.iinfo(np.int16).max // self.fan_out
        if run < 4 or not folds_weights():
            return _read(self.children, nodes)
        # An export stores one start for each run of nodes, and half-size offsets from it.
        children = ops.convert_to_tensor(self.children)
        starts = children[::run]
        offsets = children - ops.repeat(starts, run)[: children.shape[0]]
        return rows(starts, nodes // run) + _read(ops.cast(offsets, "int16"), nodes)

    def _following(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """`[n, contexts, fan_out]`: the children of `nodes`, padded with 0, and their tokens."""
        first, stop = (self._first_child(x)[:, :, None] for x in (nodes, nodes + 1))
        children = first + np.arange(self.fan_out, dtype="int32")
        children = children * ops.cast(children < stop, "int32")
        return children, _read(self.tokens, children)

    def advance(self, token: Tensor, state: Tensor) -> Tensor:
        children, tokens = self._following(state[:, :-1])
        chosen = ops.cast(ops.equal(tokens, token[:, None, None]), "int32")
        longer = ops.max(children * chosen, axis=2)
        return ops.concatenate([_read(self.roots, token)[:, None], longer], axis=1)

    def call(self, state: Tensor) -> Tensor:
        """`[n, vocabulary]` log-probabilities of the next token."""
        children, tokens = self._following(state)
        codes = _read(self.shares, children, "float32") / SHARE_SCALE
        shares = ops.exp(-codes * codes) * ops.cast(children > 0, "float32")
        left = ops.log(ops.maximum(1 - ops.sum(shares, axis=2), 1e-6))
        # Column k sums over the contexts longer than k tokens.
        longer = np.tri(self.order - 1, self.order, dtype="float32")
        passed_down = ops.exp(ops.matmul(left, longer))
        count = shape_of(state)[0]
        places = tokens + ops.arange(count, dtype="int32")[:, None, None] * self.vocabulary_size
        listed = ops.scatter(
            ops.reshape(places, (-1, 1)),
            ops.reshape(shares * passed_down[:, 1:, None], (-1,)),
            (count * self.vocabulary_size,),
        )
        listed = ops.reshape(listed, (-1, self.vocabulary_size))
        return ops.log(listed + passed_down[:, :1] * self.unigrams + 1e-30)

    def log_prob(self, ids: list[int]) -> float:
        """Of all of `ids` after the first."""
        state, total = self.initial_state(1), 0.0
        for token, following in itertools.pairwise(ids):
            state = self.advance(ops.convert_to_tensor([token], "int32"), state)
            total += float(self(state)[0, following])
        return total


def _read(weight: Tensor, indices: Tensor, dtype: str = "int32") -> Tensor:
    return ops.cast(rows(ops.convert_to_tensor(weight), indices), dtype)
