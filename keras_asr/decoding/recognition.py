"""Sound in, text out: the whole recogniser as one graph."""

import functools
from typing import Any, NamedTuple

import tensorflow as tf

from keras_asr.decoding.activity import find_skips, measure_activity
from keras_asr.decoding.ctc_prefix import CtcPrefixScorer
from keras_asr.decoding.fusion import LanguageModelScorer
from keras_asr.decoding.loop import repeat
from keras_asr.decoding.options import SearchOptions
from keras_asr.decoding.phrases import HotwordScorer, PhraseScorer
from keras_asr.decoding.prompt import Opening
from keras_asr.decoding.recovery import recover_unknown_words
from keras_asr.decoding.scorer import ALIVE, Restriction, Scorer
from keras_asr.decoding.search import Hypotheses, Search
from keras_asr.decoding.shortlist import Shortlist
from keras_asr.decoding.spelling import spell
from keras_asr.decoding.timing import ordered_times
from keras_asr.layers.base import (
    Memory,
    Tensor,
    for_each_hypothesis,
    pick_frames,
    reshape,
    shape_of,
    valid_mask,
)
from keras_asr.layers.losses import with_end
from keras_asr.text import Tokenizer

# Whisper's words are dropped if its chance of no speech is above the first number of a pair and
# their mean log-probability is below the second. Single spoken words often reach a chance of 0.7.
_NOT_SPEECH = ((0.55, -1.0), (0.8, -0.5))
_SYLLABLE_SECONDS = 0.2
_OUTPUTS: dict[str, tuple[tf.DType, list[int | None]]] = {
    "text": (tf.uint8, [None]),
    "text_length": (tf.int32, []),
    "confidence": (tf.float32, []),
    "language": (tf.int32, []),
    "token_count": (tf.int32, []),
    "token_ends": (tf.int32, [None]),
    "token_starts_word": (tf.int32, [None]),
    "token_times": (tf.float32, [None, 2]),
    "token_confidences": (tf.float32, [None]),
    "consumed": (tf.int32, []),
    "pause": (tf.int32, []),
}


class Found(NamedTuple):
    hypotheses: Hypotheses
    opening: Opening
    phrases: PhraseScorer | None


def _text_scorers(model: Any, options: SearchOptions) -> tuple[list[Scorer], PhraseScorer | None]:
    """The scorers of the final text; and among them that of the phrases, if there is one."""
    tokenizer = model.output_tokenizer
    scorers: list[Scorer] = []
    # A list of phrases says all there is to know about what may be said.
    if model.language_model and options.language_model_weight and not options.phrases:
        scorers.append(
            LanguageModelScorer(
                model.language_model, tokenizer.end_id, options.language_model_weight
            )
        )
    if options.hotwords:
        scorers.append(HotwordScorer(options.hotwords, tokenizer, options.hotword_bonus))
    phrases = PhraseScorer(options.phrases, tokenizer) if options.phrases else None
    return ([*scorers, phrases] if phrases else scorers), phrases


def _token_lengths(tokenizer: Tokenizer, options: SearchOptions) -> Tensor | None:
    # Among phrases the likeliest should win, not the longest.
    if not options.normalize_length or options.beam == 1 or options.phrases:
        return None
    return tf.constant([float(len(spelling)) for spelling in tokenizer.spellings])


def find_hypotheses(
    model: Any, memory: Memory, limits: Tensor, language: Tensor, options: SearchOptions
) -> Found:
    """Search an encoded batch with all the scorers that the model and the options call for."""
    tokenizer: Tokenizer = model.tokenizer
    scorers, phrases = ([], None) if model.converter else _text_scorers(model, options)
    ctc_weight = options.ctc_weight if model.ctc and not model.ctc_tokenizer else 0.0
    if ctc_weight:
        log_probs, frames = model.ctc(memory)
        scorers.append(
            CtcPrefixScorer(log_probs, frames, options.beam, ctc_weight, model.ctc.upsample)
        )

    state, shortlist = model.decoder.initial_state(memory, options.beam, 0), None
    if model.prompt:
        allowed = model.prompt.allowed(tokenizer.end_id)
        if options.shortlist_margin and options.beam == 1 and not scorers:
            shortlist = Shortlist(model.decoder.embedding, allowed, options.shortlist_margin)
        elif not phrases:
            scorers.append(Restriction(allowed, len(tokenizer)))
        opening = model.prompt.read(model.decoder, state, language)
    else:
        ones = tf.ones_like(limits)
        opening = Opening(
            state, tf.fill(tf.shape(limits), tokenizer.end_id), ones, tf.zeros(tf.shape(limits))
        )

    lengths = _token_lengths(tokenizer, options)
    search = Search(
        model.decoder,
        tokenizer.end_id,
        model.frame_seconds,
        lengths,
        scorers,
        1 - ctc_weight,
        shortlist,
        options.fill_beam or bool(options.rescore),
    )
    return Found(search(opening.state, opening.token, memory.lengths, limits), opening, phrases)


def find_words(
    model: Any, syllables: Tensor, counts: Tensor, options: SearchOptions
) -> tuple[Hypotheses, PhraseScorer | None]:
    """Search a cascade's second stage, which reads `counts` `[b]` of `syllables` `[b, steps]`."""
    memory = model.converter.encode(with_end(syllables, counts, 0), counts)
    scorers, phrases = _text_scorers(model, options)
    decoder, lengths = model.converter.decoder, _token_lengths(model.output_tokenizer, options)
    limits = tf.minimum(2 * counts, model.token_limit(model.window))
    search = Search(decoder, 0, _SYLLABLE_SECONDS, lengths, scorers)
    start = decoder.initial_state(memory, min(options.beam, options.converter_beam), 0)
    return search(start, tf.zeros_like(limits), memory.lengths, limits), phrases


def _converted(model: Any, found: Found, options: SearchOptions) -> Found:
    """The single best syllables as words, timed by their syllables."""
    best = Hypotheses(*(values[:, 0] for values in found.hypotheses))
    words, phrases = find_words(model, best.tokens, best.lengths, options)
    batch, beam, _, width = shape_of(words.spans)
    places = tf.minimum(
        tf.cast(reshape(words.spans, (batch, -1, width)), tf.int32),
        tf.maximum(best.lengths - 1, 0)[:, None, None],
    )
    spans = tf.concat(
        [pick_frames(best.spans[:, :, i : i + 1], places[:, :, i]) for i in range(width)], axis=2
    )
    # A word is no surer than the syllables were.
    heard = _mean_log_prob(best)[:, None, None]
    words = words._replace(
        spans=reshape(spans, (batch, beam, -1, width)), log_probs=words.log_probs + heard
    )
    return Found(words, found.opening, phrases)


def _mean_log_prob(best: Hypotheses) -> Tensor:
    mask = valid_mask(best.tokens, best.lengths + 1, "float32")
    return tf.reduce_sum(best.log_probs * mask, axis=1) / tf.reduce_sum(mask, axis=1)


def recognize(
    model: Any, audio: Tensor, lengths: Tensor, language: Tensor, options: SearchOptions
) -> dict[str, Tensor]:
    """Transcribe up to one window of each row of `audio` `[b, samples]`.

    The outputs are those of the exported file, with a batch axis and no fixed widths. For
    rescoring there is a row for every hypothesis, with its `rank`.
    """
    audio = tf.pad(audio[:, : model.window], [[0, 0], [0, 1]])
    if not model.prompt or options.phrases or options.rescore:
        return _hear(model, audio, lengths, language, options)[0]

    def attempt(state: Any) -> Any:
        outputs, opening = _hear(model, audio, state[1], language, options)
        left = (state[0] - 1) * tf.cast(tf.reduce_max(opening) > 0, tf.int32)
        return left, tf.where(opening > 0, opening, state[1]), outputs

    # Where Whisper skips the opening of a window, it hears that part again by itself.
    shapes = {name: tf.TensorShape([None, *shape]) for name, (_, shape) in _OUTPUTS.items()}
    unset = {n: tf.zeros([size or 1 for size in shapes[n]], _OUTPUTS[n][0]) for n in _OUTPUTS}
    invariants = (tf.TensorShape([]), lengths.shape, shapes)
    return repeat(attempt, (2, lengths, unset), lambda state: state[0] > 0, invariants)[2]


def _hear(
    model: Any, audio: Tensor, lengths: Tensor, language: Tensor, options: SearchOptions
) -> tuple[dict[str, Tensor], Tensor]:
    """The outputs, and the samples of any opening that was skipped."""
    activity = measure_activity(audio, tf.minimum(lengths, model.window), model.window)
    memory = model.encode(audio[:, : tf.reduce_max(activity.consumed) + 1], activity.consumed)
    limits = model.token_limit(activity.consumed) * tf.cast(activity.audible, tf.int32)
    found = find_hypotheses(model, memory, limits, language, options)
    hypotheses, opening, phrases = _converted(model, found, options) if model.converter else found

    kept = hypotheses.ranks.shape[1] if options.rescore else 1
    best = Hypotheses(
        *(reshape(x[:, :kept], (shape_of(x)[0] * kept, *shape_of(x)[2:])) for x in hypotheses)
    )
    activity, memory, no_speech, language = tf.nest.map_structure(
        lambda x: for_each_hypothesis(x, kept),
        (activity, memory, opening.no_speech, opening.language),
    )
    log_prob = _mean_log_prob(best)
    # Phrases are often single words, and have a threshold of their own.
    grounds = _NOT_SPEECH[-1:] if phrases else _NOT_SPEECH
    doubts = [(no_speech > chance) & (log_prob < level) for chance, level in grounds]
    if phrases:
        doubts.append(log_prob < options.phrase_threshold)
    accepted = ~functools.reduce(tf.logical_or, doubts)
    count = best.lengths * tf.cast(accepted & (best.ranks > ALIVE), tf.int32)
    times = ordered_times(
        best.spans,
        valid_mask(best.tokens, count, "float32"),
        model.frame_seconds,
        activity.extent(),
    )
    skipped = tf.zeros_like(count)
    if model.prompt and not phrases:
        activity, count, skipped = find_skips(activity, times, count)

    spellings, parts = model.output_tokenizer.spellings, best.tokens
    if phrases:
        spellings, parts = phrases.respell(parts, count)
    elif model.ctc_tokenizer and model.tokenizer.unknown_id and options.recover_unknown:
        spellings, parts = recover_unknown_words(
            model, memory, parts, tf.cast(best.spans[:, :, 2], tf.int32)
        )
    spelled = spell(spellings, parts, count)
    mask = valid_mask(best.tokens, count, "float32")
    outputs = {
        "text": spelled.text,
        "text_length": spelled.length,
        "confidence": tf.exp(log_prob) * tf.cast(count > 0, tf.float32),
        "language": language,
        "token_count": count,
        "token_ends": spelled.ends,
        "token_starts_word": spelled.starts_word,
        "token_times": times * tf.expand_dims(mask, 2),
        "token_confidences": tf.exp(best.log_probs) * mask,
        "consumed": activity.consumed,
        "pause": activity.pause,
    }
    return (outputs | {"rank": best.ranks} if options.rescore else outputs), skipped
