"""Replay: on general speech, a KL term holds the model to what it predicted before training."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from keras_asr.data import Corpus, Utterance
from keras_asr.layers.base import HIDDEN, Tensor, valid_mask
from keras_asr.models.recognizer import SpeechRecognizer
from keras_asr.training.working_copy import WorkingCopy

_FOREIGN_WEIGHT = 2.5
"""Languages that a model barely knows are the first to go, and the set has little of each."""
_SOUND_COPIES = 4


class _Head(NamedTuple):
    """`log_probs` `[b, steps, vocabulary]`, each step's weight, whether it `writes` and is not
    prefill, and the token that says `nothing`."""

    log_probs: Tensor
    weights: Tensor
    writes: Tensor
    nothing: int


def suited_to(model: SpeechRecognizer, clips: Corpus) -> Corpus:
    """The clips in the model's languages that it can spell. Sounds alone do not count."""

    def suits(clip: Utterance) -> bool:
        return (
            clip.language in model.config.languages
            and not any(t.missing_characters(clip.text) for t in model.targets().values())
            and not model.unfit_reason(clip.text, clip.seconds)
        )

    found = Corpus(filter(suits, clips))
    return found if any(clip.text for clip in found) else Corpus()


def balanced(clips: Corpus) -> Corpus:
    """With the other languages twice, to last as long as the English, and more of the sounds."""
    foreign = [clip for clip in clips if clip.language != "en"]
    sounds = [clip for clip in clips if not clip.text]
    return Corpus([*clips, *foreign, *sounds * (_SOUND_COPIES - 1)])


def starting_predictions(copy: WorkingCopy, batch: Mapping[str, Tensor]) -> list[Tensor]:
    """The log-probabilities that `divergence` compares with. For a sound, they say nothing.

    The starting model guesses at words there, and a tuned one would grow sure of its guesses.
    """
    model, is_sound = copy.model, tf.equal(batch["tokens_lengths"], 0)[:, None, None]
    with copy.as_it_started():
        heads = _predictions(model, batch, training=False)
    return [
        tf.where(
            is_sound & x.writes,
            tf.one_hot(x.nothing, x.log_probs.shape[-1], 0.0, HIDDEN),
            x.log_probs,
        )
        for x in heads
    ]


def divergence(
    model: SpeechRecognizer, batch: Mapping[str, Tensor], targets: list[Tensor]
) -> Tensor:
    """KL(starting model ‖ `model`) for each token of the batch."""
    total = tf.zeros_like(batch["weight"])
    for target, head in zip(targets, _predictions(model, batch, True), strict=True):
        each = tf.reduce_sum(tf.exp(target) * (target - head.log_probs), axis=-1)
        total += tf.reduce_sum(each * head.weights, axis=1)
    if model.family.prompts_language:
        english = tf.equal(batch["language"], model.languages.index("en") + 1)
        total *= tf.where(english, 1.0, _FOREIGN_WEIGHT)
    return tf.reduce_sum(total * batch["weight"])


def _predictions(
    model: SpeechRecognizer, batch: Mapping[str, Tensor], training: bool
) -> list[_Head]:
    """The decoder's steps include its prefill, so language detection is kept as well."""
    outputs, heads = model.call(batch, training=training), []
    if model.decoder:
        log_probs = tf.nn.log_softmax(tf.cast(outputs["logits"], tf.float32))
        steps = model.decoder_inputs(batch)[1]
        weights = valid_mask(log_probs, steps, "float32") * (1 - model.ctc_weight)
        writes = ~valid_mask(log_probs, steps - batch["tokens_lengths"] - 1, "bool")
        heads.append(_Head(log_probs, weights, writes[:, :, None], model.tokenizer.end_id))
    if model.ctc:
        log_probs, frames = outputs["ctc_log_probs"], outputs["memory"].lengths * model.ctc.upsample
        weights = valid_mask(log_probs, frames, "float32") * model.ctc_weight
        blank = (model.ctc_tokenizer or model.tokenizer).blank_id
        heads.append(_Head(log_probs, weights, True, blank))
    return heads
