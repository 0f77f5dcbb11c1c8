"""Search: an encoded batch to its best token sequences."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import tensorflow as tf

from keras_asr.decoding.beam_search import BeamSearch
from keras_asr.decoding.ctc_search import ctc_beam_search, ctc_greedy_search
from keras_asr.decoding.hypotheses import Hypotheses
from keras_asr.decoding.list_search import list_search
from keras_asr.decoding.options import LEAST_USEFUL_BEAM, SearchOptions
from keras_asr.decoding.scorers.base import NEVER, Scorer
from keras_asr.decoding.scorers.ctc_prefix import CtcPrefixScorer
from keras_asr.decoding.scorers.language_model import LanguageModelScorer
from keras_asr.decoding.scorers.lists import Lists
from keras_asr.decoding.shortlist import Shortlist
from keras_asr.inference.prefill import Prefill
from keras_asr.layers.base import Memory, Nest, Tensor, for_each_hypothesis
from keras_asr.layers.ctc import CtcHead
from keras_asr.layers.decoders.base import Decoder, DecoderState
from keras_asr.layers.language_model import LanguageModel
from keras_asr.text import Tokenizer

_LOOP_THRESHOLD = -1.0


class Searched(NamedTuple):
    """The `hypotheses`, with the prefill's findings `[b]`, and what the decoder `shared` among each
    utterance's hypotheses."""

    hypotheses: Hypotheses
    language: Tensor
    no_speech: Tensor
    heard: Tensor
    shared: Nest = ()


Search = Callable[[Memory, Tensor, Tensor], Searched]
"""Takes the encoded batch, the most tokens for each row `[b]`, and the `language` input `[b]`."""


def text_scorers(
    tokenizer: Tokenizer,
    language_model: LanguageModel | None,
    options: SearchOptions,
    lists: Lists | None = None,
) -> list[Scorer]:
    """The scorers of the final text."""
    if not (language_model and options.language_model_weight) or options.phrases:
        return []
    # A list of phrases says all there is to know about what may be said.
    weight = options.language_model_weight * (lists.open if lists else 1.0)
    return [LanguageModelScorer(language_model, tokenizer.end_id, weight)]


def text_search(
    run: Callable[[BeamSearch, int, Tensor], Hypotheses],
    search: BeamSearch,
    tokenizer: Tokenizer,
    options: SearchOptions,
    lists: Lists | None,
    limits: Tensor,
) -> Hypotheses:
    """`run` the `search` with a beam and `limits`, normalising lengths and obeying any `lists`."""

    def with_beam(search: BeamSearch, beam: int, limits: Tensor) -> Hypotheses:
        if options.normalize_length and beam > 1 and not options.phrases:
            lengths = tf.constant([float(len(spelling)) for spelling in tokenizer.spellings])
            # Among phrases the likeliest should win, not the longest.
            search = replace(search, token_lengths=lengths, normalized=lists.open if lists else 1.0)
        return run(search, beam, limits)

    plain = functools.partial(with_beam, search, options.beam)
    if lists is None:
        return plain(limits)
    beam = options.beam if options.has_lists else max(options.beam, LEAST_USEFUL_BEAM)

    def steered(scorer: Scorer) -> Hypotheses:
        return with_beam(
            replace(search, scorers=[*search.scorers, scorer], shortlist=None), beam, limits
        )

    quick = plain if beam > options.beam else None
    return list_search(lists, tokenizer.spellings, steered, quick, limits, options.beam)


@dataclass(frozen=True)
class DecoderSearch:
    """Beam search with an attention decoder, joined by a `ctc` head over the same tokens.

    A `shortlist` takes the place of the scorers, unless lists are given.
    """

    decoder: Decoder
    tokenizer: Tokenizer
    frame_seconds: float
    options: SearchOptions
    prefill: Prefill
    scorers: Sequence[Scorer] = ()
    ctc: CtcHead | None = None
    shortlist: Shortlist | None = None
    lists: Lists | None = None

    def __call__(self, memory: Memory, limits: Tensor, request: Tensor) -> Searched:
        options, ctc = self.options, self.ctc if self.options.ctc_weight else None
        prefilled = self.prefill(self.decoder.initial_state(memory, options.beam, 0), request)

        def run(search: BeamSearch, beam: int, limits: Tensor) -> Hypotheses:
            if search.shortlist:
                search = replace(search, scorers=())
            if ctc:
                prefixes = _prefix_scorer(ctc, memory, self.tokenizer, beam, options.ctc_weight)
                scorers = [*search.scorers, prefixes]
                search = replace(search, scorers=scorers, decoder_weight=1 - options.ctc_weight)
            else:  # Neither CTC nor a list of phrases lets a decoder loop.
                closed = tf.cast(self.lists.closed, tf.float32) if self.lists else 0.0
                search = replace(search, loop_threshold=_LOOP_THRESHOLD + closed * NEVER)
            return search(widened(prefilled.state, beam), prefilled.token, memory.lengths, limits)

        search = BeamSearch(
            self.decoder,
            self.tokenizer.end_id,
            self.frame_seconds,
            scorers=self.scorers,
            shortlist=self.shortlist,
            fill_beam=options.ranks_runners_up,
        )
        hypotheses = text_search(run, search, self.tokenizer, options, self.lists, limits)
        found = prefilled.language, prefilled.no_speech, prefilled.heard
        return Searched(hypotheses, *found, prefilled.state.shared)


def widened(state: DecoderState, beam: int) -> DecoderState:
    """A state that no search has changed yet, for another `beam`."""
    if beam == state.beam:
        return state
    carried, caches, alignment = tf.nest.map_structure(
        lambda x: for_each_hypothesis(x[:: state.beam], beam),
        (state.carried, state.caches, state.alignment),
    )
    return state._replace(carried=carried, caches=caches, alignment=alignment, beam=beam)


@dataclass(frozen=True)
class CtcSearch:
    """The search of a model that has no decoder: greedy, or a beam over CTC prefixes."""

    ctc: CtcHead
    tokenizer: Tokenizer
    frame_seconds: float
    options: SearchOptions
    scorers: Sequence[Scorer] = ()
    lists: Lists | None = None

    def __call__(self, memory: Memory, limits: Tensor, request: Tensor) -> Searched:
        ctc, tokenizer = self.ctc, self.tokenizer

        def run(search: BeamSearch, beam: int, limits: Tensor) -> Hypotheses:
            if beam == 1 and not search.scorers:
                blank, end = tokenizer.blank_id, tokenizer.end_id
                log_probs, frames = ctc(memory)
                return ctc_greedy_search(log_probs, frames, limits, blank, end, ctc.upsample)
            scorers = [_prefix_scorer(ctc, memory, tokenizer, beam, 1.0), *search.scorers]
            return ctc_beam_search(replace(search, scorers=scorers), memory, limits, beam)

        search = BeamSearch(
            None,
            tokenizer.end_id,
            self.frame_seconds,
            scorers=self.scorers,
            fill_beam=self.options.ranks_runners_up,
        )
        hypotheses = text_search(run, search, tokenizer, self.options, self.lists, limits)
        language = tf.ones_like(request)
        return Searched(hypotheses, language, tf.zeros(tf.shape(request)), language)


def _prefix_scorer(
    ctc: CtcHead, memory: Memory, tokenizer: Tokenizer, beam: int, weight: float
) -> CtcPrefixScorer:
    log_probs, frames = ctc(memory)
    return CtcPrefixScorer(
        log_probs, frames, beam, weight, ctc.upsample, tokenizer.blank_id, tokenizer.end_id
    )
