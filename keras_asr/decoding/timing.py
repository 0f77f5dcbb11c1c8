"""When each token was said, read from attention or CTC, and the loops that this exposes."""

from typing import NamedTuple

import tensorflow as tf

from keras_asr.layers.base import Tensor

_LONGEST_LOOP = 48
_STALLED_TOKENS = 4
_FASTEST_TOKEN_SECONDS = 0.04


class Timing(NamedTuple):
    """What each of `n` hypotheses remembers.

    Attributes:
        reached: `[n, frames]`, the chance that the last token was said by each frame.
        tokens: `[n, period]`, the most recent first.
        times: `[n, period]`, their middles in frames.
        margin: `[n, 1]`, the sum of the tokens' margins. Below zero, the text is unlikely.
        repeated: `[n, period]`, for how many tokens the text has repeated itself with each period.
        stalled: how many of those are a loop. A speaker who repeats a word moves on in time, and
            a loop does not. In unlikely text attention wanders, so there any whole repeat counts.
    """

    reached: Tensor
    tokens: Tensor
    times: Tensor
    margin: Tensor
    repeated: Tensor
    stalled: Tensor

    @classmethod
    def start(cls, frame_mask: Tensor, hypotheses: Tensor) -> "Timing":
        zeros = tf.zeros([hypotheses, _LONGEST_LOOP])
        return cls(frame_mask, zeros - 1, zeros, tf.zeros([hypotheses, 1]), zeros, zeros)

    def looped(self) -> Tensor:
        """`[n]`: how many of the last tokens are a loop, or 0."""
        longest = tf.reduce_max(self.stalled, axis=1)
        return longest * tf.cast(longest >= _STALLED_TOKENS, tf.float32)

    def advance(
        self,
        token: Tensor,
        alignment: Tensor,
        frame_mask: Tensor,
        frame_seconds: float,
        margin: Tensor = 0.0,
    ) -> tuple[Tensor, "Timing"]:
        """The token's first, last and most attended frame `[n, 3]`, and the new state.

        `margin` `[n, 1]` is how far the token's log-probability lies above that of unlikely text.
        """
        # Attention, filtered by the belief that tokens come in order.
        belief = (alignment + 1e-6) * (self.reached + 0.01) * frame_mask
        reached = tf.cumsum(belief, axis=1) / tf.reduce_sum(belief, axis=1, keepdims=True)
        before = reached[:, None, :] < tf.constant([[[0.25], [0.75]]])
        span = tf.reduce_sum(tf.cast(before, tf.float32), axis=2)
        time = tf.reduce_mean(span, axis=1, keepdims=True)
        token = tf.cast(token, tf.float32)[:, None]
        periods = tf.range(1.0, _LONGEST_LOOP + 1)
        least = periods * (_FASTEST_TOKEN_SECONDS / frame_seconds)
        same = tf.cast(tf.equal(token, self.tokens), tf.float32)
        repeated = (self.repeated + 1) * same
        stalled = (self.stalled + 1) * same * tf.cast(time - self.times < least, tf.float32)
        margin += self.margin
        peak = tf.cast(tf.argmax(alignment * frame_mask, 1, output_type=tf.int32), tf.float32)
        return tf.concat([span, peak[:, None]], axis=1), Timing(
            reached,
            tf.concat([token, self.tokens[:, :-1]], axis=1),
            tf.concat([time, self.times[:, :-1]], axis=1),
            margin,
            repeated,
            tf.where((margin < 0) & (repeated >= periods), repeated, stalled),
        )
