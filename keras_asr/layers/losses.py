"""Losses over token sequences, always computed in float32."""

from keras import ops

from keras_asr.layers.base import Tensor, valid_mask


def with_end(tokens: Tensor, lengths: Tensor, end_id: int) -> Tensor:
    """`[b, steps + 1]`: each row followed, and padded, by the end token."""
    tokens = ops.pad(tokens, [[0, 0], [0, 1]])
    return ops.where(valid_mask(tokens, lengths, "bool"), tokens, end_id)


def sequence_loss(
    logits: Tensor, targets: Tensor, mask: Tensor, smoothing: float = 0.0
) -> tuple[Tensor, Tensor]:
    """Each sequence's cross-entropy against smoothed labels, and its plain log-likelihood."""
    logits = ops.cast(logits, "float32")
    surprise = ops.sparse_categorical_crossentropy(targets, logits, from_logits=True)
    loss = surprise
    if smoothing:
        uniform = ops.logsumexp(logits, axis=-1) - ops.mean(logits, axis=-1)
        loss = (1 - smoothing) * surprise + smoothing * uniform
    return ops.sum(loss * mask, axis=1), -ops.sum(surprise * mask, axis=1)


def expected_errors(log_probs: Tensor, errors: Tensor, mask: Tensor) -> Tensor:
    """The minimum word error rate term, from `[b, n]` hypotheses' log-probabilities and errors."""
    shares = ops.softmax(log_probs + (1 - mask) * -1e9)
    average = ops.sum(errors * mask, axis=1, keepdims=True) / ops.sum(mask, axis=1, keepdims=True)
    return ops.sum(shares * (errors - average), axis=1)
