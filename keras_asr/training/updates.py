"""One update of the weights: gradients from every device, summed, checked, clipped and applied."""

import contextlib
import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import tensorflow as tf

from keras_asr.layers.base import Tensor
from keras_asr.layers.loops import whole_loops
from keras_asr.training.distribution import first, on_replicas, share
from keras_asr.training.mwer import word_error_risk
from keras_asr.training.optimizers import scheduled
from keras_asr.training.recipe import Recipe
from keras_asr.training.replay import divergence, starting_predictions
from keras_asr.training.working_copy import WorkingCopy

_FLOAT16_SCALE = 2.0**12
_STEPS_TO_DOUBLE_SCALE = 1000
_NORM_MEMORY = 0.95
_INDEX = tf.TensorSpec([], tf.int32)


class Sums(NamedTuple):
    """What adds up over the shares of a batch. `gradients` are keyed by their variable's place."""

    gradients: dict[int, Tensor]
    loss: Tensor
    ctc_skipped: Tensor


class Update(NamedTuple):
    """`alignment` is `[steps, frames]`, for the batch's first utterance. Without a decoder,
    it is each token's chance in each frame."""

    loss: float
    ctc_skipped: int
    applied: bool
    alignment: Tensor


@dataclass
class LossScaler:
    """Scales the loss so that float16 gradients survive, and decides which updates to apply."""

    loss_scale: float = 1.0
    finite_steps: int = 0
    usual_norm: float = 0.0

    def admits(self, norm: float, recipe: Recipe) -> bool:
        finite = math.isfinite(norm)
        self.finite_steps = self.finite_steps + 1 if finite else 0
        if not finite:
            self.loss_scale = max(1.0, self.loss_scale / 2)
            return False
        if recipe.precision == "mixed_float16" and self.finite_steps % _STEPS_TO_DOUBLE_SCALE == 0:
            self.loss_scale *= 2
        usual = self.usual_norm or norm
        limit = recipe.discard_above * usual or math.inf
        # A discarded norm still raises the mean a little, so a lasting rise is accepted in time.
        self.usual_norm = _NORM_MEMORY * usual + (1 - _NORM_MEMORY) * min(norm, limit)
        return norm <= limit


class Updater:
    """Trains a `WorkingCopy` on batches that fit `spec`, with one graph for all lengths.

    A batch may hold a second one, of general speech, under the key `replay`.
    """

    def __init__(
        self,
        copy: WorkingCopy,
        recipe: Recipe,
        strategy: tf.distribute.Strategy,
        steps: int,
        spec: Mapping[str, tf.TensorSpec],
    ) -> None:
        self.copy, self.recipe, self.strategy = copy, recipe, strategy
        self.scaler = LossScaler(_FLOAT16_SCALE if recipe.precision == "mixed_float16" else 1.0)
        with strategy.scope():
            self.optimizer = scheduled(
                recipe.optimizer, recipe.learning_rate, steps, recipe.warmup, recipe.weight_decay
            )
            self.optimizer.rates = copy.rates
            self.optimizer.build(copy.trained)
            copy.model.compile(self.optimizer, auto_scale_loss=False)
        signature = [spec, _INDEX, _INDEX, tf.TensorSpec([], tf.float32)]
        self._differentiate = {
            mwer: on_replicas(strategy, functools.partial(self._gradients, mwer), signature)
            for mwer in (False, True)
        }
        self._combine = on_replicas(strategy, self._summed_and_clipped)
        self._apply = on_replicas(strategy, self._step)
        self._matrices = [variable.value for variable in copy.trained if variable.ndim > 1]
        self._disturb = tf.function(self._add_noise, [_INDEX], autograph=False)

    def __call__(self, batch: Mapping[str, Tensor], step: int, mwer: bool = False) -> Update:
        scale = tf.constant(self.scaler.loss_scale, tf.float32)
        differentiate = self._differentiate[mwer]
        with self._noisy_weights(step):
            sums, alignment = differentiate(batch, step, 0, scale)
            for piece in range(1, self.recipe.accumulate):
                more, _ = differentiate(batch, step, piece, scale)
                sums = tf.nest.map_structure(_add, sums, more, expand_composites=True)
        sums, norm = self._combine(sums, scale)
        norm, loss, skipped, alignment = first(
            self.strategy, (norm, sums.loss, sums.ctc_skipped, alignment)
        )
        applied = self.scaler.admits(float(norm), self.recipe)
        if applied:
            self._apply(sums.gradients)
        return Update(float(loss), int(skipped), applied, alignment)

    @whole_loops()
    def _gradients(
        self, mwer: bool, whole: Mapping[str, Tensor], step: Tensor, piece: Tensor, scale: Tensor
    ) -> tuple[Sums, Tensor]:
        model, replicas = self.copy.model, self.strategy.num_replicas_in_sync
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        index = piece * replicas + tf.cast(replica, tf.int32)
        count = replicas * self.recipe.accumulate
        batch = share({name: x for name, x in whole.items() if name != "replay"}, index, count)
        replayed = share(whole["replay"], index, count) if "replay" in whole else None
        self._reseed(step, index)
        targets = starting_predictions(self.copy, replayed) if replayed else []
        with tf.GradientTape() as tape:
            # Keras's `__call__` would round the sound to 16 bits under mixed precision.
            outputs = model.call(batch, training=True)
            if mwer:
                risk = word_error_risk(model, batch, self.recipe.mwer, tape)
                outputs["loss"] = risk + self.recipe.mwer_cross_entropy * outputs["loss"]
            if self.copy.head:
                imitation = self.copy.head.loss(outputs["memory"], batch["teacher_features"])
                outputs["loss"] += self.recipe.teacher_weight * imitation
            loss = model.compute_loss(x=batch, y_pred=outputs)
            if replayed:
                loss += self.recipe.replay_weight * divergence(model, replayed, targets)
            scaled = loss * scale
        gradients = tape.gradient(scaled, [variable.value for variable in self.copy.trained])
        dense = {i: tf.convert_to_tensor(g) for i, g in enumerate(gradients) if g is not None}
        skipped = (batch["weight"] > 0) & tf.logical_not(outputs.get("ctc_fits", True))
        sums = Sums(dense, loss, tf.reduce_sum(tf.cast(skipped, tf.float32)))
        if not model.decoder:
            return sums, tf.exp(tf.transpose(outputs["ctc_log_probs"][0]))
        return sums, model.decoder.alignment(tf.cast(outputs["weights"][:1], tf.float32))[0]

    def _reseed(self, step: Tensor, index: Tensor) -> None:
        """Dropout and masks depend on the step and share alone, so a resumed run repeats them."""
        key = tf.random.fold_in(tf.stack([self.recipe.seed, step]), index)
        states = tf.random.stateless_uniform([len(self.copy.seeds), 2], key, 0, 2**30, tf.int32)
        for seed, state in zip(self.copy.seeds, tf.unstack(states), strict=True):
            seed.assign(tf.cast(state, seed.dtype))

    def _summed_and_clipped(self, sums: Sums, scale: Tensor) -> tuple[Sums, Tensor]:
        if self.strategy.num_replicas_in_sync > 1:
            # A graph's inputs are on no device, and a sum across machines needs them on one.
            placed = tf.nest.map_structure(tf.identity, sums)
            sums = tf.distribute.get_replica_context().all_reduce("SUM", placed)
        norm = tf.linalg.global_norm(list(sums.gradients.values())) / scale
        factor = tf.minimum(1.0, self.recipe.clip_norm / norm) / scale
        return sums._replace(gradients={i: g * factor for i, g in sums.gradients.items()}), norm

    def _step(self, gradients: dict[int, Tensor]) -> None:
        self.optimizer.apply(list(gradients.values()), [self.copy.trained[i] for i in gradients])

    @contextlib.contextmanager
    def _noisy_weights(self, step: int) -> Iterator[None]:
        """Gradients are taken at disturbed weights, and applied to the clean ones."""
        if not self.recipe.weight_noise:
            yield
            return
        clean = self._disturb(step)
        try:
            yield
        finally:
            for matrix, values in zip(self._matrices, clean, strict=True):
                matrix.assign(values)

    def _add_noise(self, step: Tensor) -> list[Tensor]:
        keys = tf.random.split(tf.stack([self.recipe.seed, -1 - step]), len(self._matrices))
        clean = [tf.identity(matrix.read_value()) for matrix in self._matrices]
        for matrix, values, key in zip(self._matrices, clean, tf.unstack(keys), strict=True):
            noise = tf.random.stateless_normal(matrix.shape, key, stddev=self.recipe.weight_noise)
            matrix.assign(values + noise)
        return clean


def _add(total: Tensor, more: Tensor) -> Tensor:
    with tf.device(total.device):
        return total + more
