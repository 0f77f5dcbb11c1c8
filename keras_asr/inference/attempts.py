"""The loop that decodes a batch of windows until each row's result stands."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from keras_asr.decoding.loop import repeat
from keras_asr.layers.base import Tensor, for_each_hypothesis

_ATTEMPTS = 4


class Plan(NamedTuple):
    """What to do next with each row. All but `suspect` are `[b]`.

    Attributes:
        left: how often it may still be decoded; 0 once its result stands.
        consumed: the samples to decode.
        full_rate: 1 to encode them at twice the usual frame rate.
        suspect: `[b, frames]`, 1.0 on speech whose language is to be detected by itself, with no
            search. If it is not the window's `language`, the window ends at the sample `cut`.
        rival: a language to decode in once nothing else is in doubt, or 0. That text stands if its
            confidence is above the `bar`.
    """

    left: Tensor
    consumed: Tensor
    full_rate: Tensor
    suspect: Tensor
    language: Tensor
    cut: Tensor
    rival: Tensor
    bar: Tensor

    @classmethod
    def first(cls, speech: Tensor, consumed: Tensor, full_rate: Tensor) -> "Plan":
        """Windows without `speech` never reach the model."""
        left, none = tf.cast(tf.reduce_max(speech, 1), tf.int32), tf.zeros_like(consumed)
        suspect, bar = tf.zeros_like(speech), tf.cast(none, tf.float32)
        return cls(left * _ATTEMPTS, consumed, full_rate, suspect, none, none, none, bar)

    def only_detects(self) -> Tensor:
        return self.cut > 0

    def keeps(self, found: "Findings") -> Tensor:
        """Whether this attempt's text replaces the one before."""
        return ~self.only_detects() & (tf.equal(self.rival, 0) | (found.confidence > self.bar))

    def after(self, found: "Findings") -> "Plan":
        detects = self.only_detects()
        again = ~detects & (found.full_rate > self.full_rate)
        changed = self.cut * tf.cast(tf.not_equal(found.language, self.language), tf.int32)
        cut = tf.where(detects, changed, found.fault * tf.cast(~again, tf.int32))
        doubt = found.change * tf.cast(~(detects | again) & tf.equal(cut, 0), tf.int32)
        rival = tf.where(detects, self.rival, found.rival)
        rival *= tf.cast(~again & tf.equal(cut, 0), tf.int32)
        goes_on = tf.cast(again | (doubt > 0) | (rival > 0), tf.int32)
        left = tf.where(cut > 0, self.left - 1, self.left * goes_on)
        return Plan(
            left * tf.cast(detects | tf.equal(self.rival, 0), tf.int32),
            tf.where(cut > 0, cut, self.consumed),
            self.full_rate + tf.cast(again, tf.int32),
            found.suspect,
            found.language,
            doubt,
            rival,
            tf.where(detects, self.bar, found.bar),
        )


class Findings(NamedTuple):
    """What one attempt showed. All but `suspect` are `[b]`, and a cut at 0 is none.

    Attributes:
        full_rate: 1 if its `language` is one to encode at twice the usual frame rate.
        fault: the cut that would isolate a fault in the text.
        change: the cut that would divide it from the `suspect` speech.
        rival, bar: as in `Plan`.
    """

    language: Tensor
    full_rate: Tensor
    fault: Tensor
    change: Tensor
    suspect: Tensor
    confidence: Tensor
    rival: Tensor
    bar: Tensor


def until_settled[Windows, Outputs](
    attempt: Callable[[Windows, Plan], tuple[Outputs, Findings | None]],
    windows: Windows,
    plan: Plan,
    outputs: Outputs,
    hypotheses: int,
) -> Outputs:
    """Replace `outputs`, which have so many `hypotheses` a row, with those of the last `attempt`.

    An attempt without findings is always final. Finished rows cost nothing more.
    """

    def step(state: tuple[Plan, Outputs]) -> tuple[Plan, Outputs]:
        plan, outputs = state
        active, alone = plan.left > 0, plan.left.shape[0] == 1
        own, own_plan = tf.nest.map_structure(
            lambda x: x if alone else tf.boolean_mask(x, active), (windows, plan)
        )
        new, found = attempt(own, own_plan)
        following = (
            own_plan.after(found) if found else own_plan._replace(left=tf.zeros_like(own_plan.left))
        )
        if alone and not found:
            return following, new
        rank = tf.cumsum(tf.cast(active, tf.int32), exclusive=True)
        kept = own_plan.keeps(found) if found else own_plan.left > 0
        if not alone:
            following, kept = _merged((plan, active), (following, kept), active, rank)
        rank = tf.reshape(rank[:, None] * hypotheses + tf.range(hypotheses), [-1])
        decoded = for_each_hypothesis(kept, hypotheses)
        return following, _merged(outputs, new, decoded, rank)

    shapes = (
        tf.nest.map_structure(lambda x: x.shape[:1].concatenate([None] * (x.shape.rank - 1)), plan),
        tf.nest.map_structure(lambda x: tf.TensorShape([None, None, 2][: x.shape.rank]), outputs),
    )
    return repeat(step, (plan, outputs), lambda x: tf.reduce_any(x[0].left > 0), shapes)[1]


def _merged[Outputs](old: Outputs, new: Outputs, replaced: Tensor, sources: Tensor) -> Outputs:
    """`old`, with each `replaced` row taken from that of `new` which `sources` names."""
    count = tf.size(replaced)
    rows = tf.where(replaced, count + sources, tf.range(count))

    def merge(*both: Tensor) -> Tensor:
        if both[0].dtype == tf.uint8:  # TFLite pads no plain bytes.
            return tf.cast(merge(*(tf.cast(x, tf.int32) for x in both)), tf.uint8)
        if (rank := both[0].shape.rank) > 1:
            width = tf.maximum(*(tf.shape(x)[1] for x in both))
            rest = [[0, 0]] * (rank - 2)
            both = tuple(tf.pad(x, [[0, 0], [0, width - tf.shape(x)[1]], *rest]) for x in both)
        return tf.gather(tf.concat(both, axis=0), rows)

    return tf.nest.map_structure(merge, old, new)
