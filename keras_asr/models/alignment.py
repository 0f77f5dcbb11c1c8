"""Timing given words in a recording of any length.

A transcription first tells roughly where each word is. That divides the words among windows, and
forced alignment then times them one window at a time.
"""

import dataclasses
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from types import MethodType
from typing import TYPE_CHECKING

import numpy as np
import regex
import tensorflow as tf
from rapidfuzz.distance import Levenshtein, Prefix

from keras_asr import audio
from keras_asr.audio import SAMPLE_RATE, Clip
from keras_asr.decoding.forced_alignment import (
    WILDCARD,
    Aligned,
    attention_alignment,
    ctc_alignment,
)
from keras_asr.layers.base import Nest, Tensor
from keras_asr.layers.ctc import frames_needed
from keras_asr.text import Tokenizer
from keras_asr.text.matching import letters, match, split_words
from keras_asr.transcripts import Transcript, Word
from keras_asr.transcripts.segmentation import segments

if TYPE_CHECKING:
    from keras_asr.models.recognizer import SpeechRecognizer

_FASTEST_LETTERS = 30  # A second.
_SLACK_LETTERS = 60  # The first pass may be wrong by so much.
_LETTERS_PER_DIGIT = 4
_MOST_MISHEARD = 50
_LONGEST_WORD = 1.0
_REACH = 0.5
"""Seconds by which a word may miss the speech that the VAD found, and still belong to it."""


def align(
    model: "SpeechRecognizer", clip: Clip, text: str, sample_rate: int | None, language: str | None
) -> Transcript:
    if not isinstance(text, str):
        raise ValueError(f"text must be the words as a string, not {type(text).__name__}")
    spellings = split_words(" ".join(text.split()))
    if not spellings:
        raise ValueError(f"{text[:40]!r} holds no word to align")
    heard = model.transcribe(clip, sample_rate, language=language)
    seconds = sum(map(len, audio.blocks(clip, sample_rate))) / SAMPLE_RATE
    rough = _rough_times(spellings, heard.words, seconds)
    aligner = _Aligner(model, heard.language)
    timed = dict(rough)
    for places, start, end in _windows(rough, seconds, model.config.window_seconds):
        samples = audio.load(clip, sample_rate, offset=start, duration=end - start)
        found = aligner(samples, [spellings[place] for place in places], start)
        timed |= zip(places, found, strict=False)
    spoken = _within_speech(list(timed.values()), model.find_speech(clip, sample_rate), seconds)
    timed = dict(zip(timed, spoken, strict=True))
    words: list[Word] = []
    for place, spelling in enumerate(spellings):
        reached = words[-1].end if words else spoken[0].start if spoken else 0.0
        words.append(timed.get(place) or Word(spelling.strip(), reached, reached, 0.0))
    confidence = sum(word.confidence for word in words) / len(words)
    return Transcript("".join(spellings), segments(words, spellings), confidence, heard.language)


def _rough_times(
    spellings: Sequence[str], heard: Sequence[Word], seconds: float
) -> dict[int, Word]:
    """By their places, the words that there was time to say."""
    written, rough = list(map(letters, spellings)), {}
    said = [letters(word.text) for word in heard]
    for link in match(written, said):
        same = [written[i] for i in link.written] == [said[i] for i in link.heard]
        confidence = heard[link.heard[0]].confidence if same else 0.0
        before = heard[link.heard.start - 1].end if link.heard.start else 0.0
        after = heard[link.heard.stop].start if link.heard.stop < len(heard) else seconds
        spans = [(heard[link.heard[0]].start, heard[link.heard[-1]].end)] if link.heard else []
        least = (sum(len(written[i]) for i in link.written) - _SLACK_LETTERS) / _FASTEST_LETTERS
        places, room = link.written, [x for x in [*spans, (before, after)] if x[1] - x[0] >= least]
        if spans and not room:
            # Misheard words beside an unspoken passage belong to the speech that they adjoin.
            pause_before = spans[0][0] - before if link.heard.start else np.inf
            pause_after = after - spans[0][1] if link.heard.stop < len(heard) else np.inf
            spoken = "".join(said[i] for i in link.heard)
            places, room = _end_like(spoken, written, places, pause_before <= pause_after), spans
        edges = np.linspace(*room[0], len(places) + 1).tolist() if room else []
        for place, start, end in zip(places, edges, edges[1:], strict=False):
            end = min(end, start + _LONGEST_WORD)
            rough[place] = Word(spellings[place].strip(), start, end, confidence)
    return rough


def _end_like(spoken: str, written: Sequence[str], places: range, leading: bool) -> range:
    """As many of the first or last `places` as are most like the `spoken` letters."""
    spoken = regex.sub(r"\d", r"\g<0>" * _LETTERS_PER_DIGIT, spoken)
    counts = range(min(len(places), len(spoken), _MOST_MISHEARD), 0, -1)
    ends = (places[:count] if leading else places[-count:] for count in counts)
    return min(
        ends,
        key=lambda end: Levenshtein.distance("".join(written[i] for i in end), spoken),
        default=places[:0],
    )


def _windows(
    rough: dict[int, Word], seconds: float, longest: float
) -> Iterator[tuple[list[int], float, float]]:
    """The places of each window's words, with its start and end."""
    places, words = list(rough), list(rough.values())

    def quality(place: int) -> float:
        """A cut is safest in a pause, among words that the first pass heard."""
        sure = sum(word.confidence > 0 for word in words[max(0, place - 2) : place + 2])
        return min(words[place].start - words[place - 1].end, 0.5) + 0.15 * sure

    first, cut = 0, 0.0
    while first < len(words):
        start, stop, next_cut = words[first].start, len(words), seconds
        if words[-1].end - start > longest - 2 * _REACH and first + 1 < stop:
            reach = bisect_left(words, start + longest - 2 * _REACH, first, key=lambda x: x.end)
            late = range(first + max(1, (reach - first) // 2), max(reach, first + 1) + 1)
            stop = max(late, key=lambda i: (quality(i), i))
            next_cut = (words[stop - 1].end + words[stop].start) / 2
        spare = longest - (words[stop - 1].end - start)
        start = max(cut, min(start - spare / 2, next_cut - longest))
        yield places[first:stop], start, max(start, min(next_cut, start + longest))
        first, cut = stop, next_cut


def _ctc_log_probs(model: "SpeechRecognizer", samples: Tensor) -> Tensor:
    assert model.ctc
    log_probs, frames = model.ctc(model.encode(samples[None], tf.shape(samples)))
    return log_probs[0, : frames[0]]


def _attend(
    model: "SpeechRecognizer", samples: Tensor, tokens: Tensor, spoken: Tensor, language: Tensor
) -> Aligned:
    assert model.decoder
    memory = model.encode(samples[None], tf.shape(samples))
    prompt = model.family.prompt_tokens(tf.reshape(language, [1]))[0]
    return attention_alignment(model.decoder, memory, prompt, tokens, spoken, model.frame_seconds)


class _Aligner:
    """Forced alignment of one window, by the model's CTC head or else by its attention."""

    def __init__(self, model: "SpeechRecognizer", language: str | None) -> None:
        self.model = model
        self.tokenizer = model.ctc_tokenizer or model.tokenizer
        self.language = model.languages.index(language) + 1 if language in model.languages else 1

    def _run(self, function: Callable[..., Nest], *vectors: np.ndarray) -> Nest:
        return self.model.runner.call(MethodType(function, self.model), *vectors)

    def __call__(self, samples: np.ndarray, spellings: Sequence[str], offset: float) -> list[Word]:
        """Each word from its first token to its last, or nothing if they do not fit the window."""
        model = self.model
        tokens, starts = _tokenize(self.tokenizer, spellings, [WILDCARD] if model.ctc else [])
        if not tokens or not len(samples):
            return []
        if model.ctc:
            log_probs = self._run(_ctc_log_probs, samples).numpy()
            if frames_needed(tokens) > len(log_probs):
                return []
            found = ctc_alignment(log_probs, tokens, self.tokenizer.blank_id)
            step = model.frame_seconds / model.ctc.upsample
        elif len(tokens) <= model.token_limit(model.window):
            spelled = (self.tokenizer.spellings[i].decode(errors="replace") for i in tokens)
            spoken = [not regex.fullmatch(r" ?\p{P}+", text) for text in spelled]
            ids, language = np.array(tokens, np.int32), np.array([self.language], np.int32)
            found = self._run(_attend, samples, ids, np.array(spoken), language)
            step = model.frame_seconds
        else:
            return []
        first, last, probability = map(np.asarray, found)
        offset += step / 2 - model.family.lag_seconds
        words = []
        for spelling, start, stop in zip(
            spellings, starts, [*starts[1:], len(tokens)], strict=True
        ):
            # A word may share a token with the next, or have none.
            own = slice(start := min(start, len(tokens) - 1), max(stop, start + 1))
            times = offset + step * float(first[start]), offset + step * float(last[own][-1] + 1)
            words.append(Word(spelling.strip(), *times, float(probability[own].mean())))
        return words


def _tokenize(
    tokenizer: Tokenizer, spellings: Sequence[str], unspellable: list[int]
) -> tuple[list[int], list[int]]:
    """The tokens, and the first of each word."""
    if "".join(spellings).isupper():
        spellings = [spelling.lower() for spelling in spellings]

    def encode(words: Sequence[str]) -> list[int]:
        text = "".join(words).strip()
        return tokenizer.split(text) if tokenizer.cased else tokenizer.encode(text)

    tokens: list[int] = []
    starts = []
    for lacking, group in groupby(spellings, lambda x: bool(tokenizer.missing_characters(x))):
        words = list(group)
        ids = unspellable * len(words) if lacking else encode(words)
        for count in range(len(words)):
            before = unspellable * count if lacking else encode(words[:count])
            starts.append(len(tokens) + Prefix.similarity(before, ids))
        tokens += ids
    return tokens, starts


def _within_speech(
    words: Sequence[Word], speech: Sequence[tuple[float, float]], seconds: float
) -> list[Word]:
    """Put the words in order, and let each last until the next one or until a pause."""
    starts, limits, last_stretch = [0.0], [], None
    for word in words:
        nearby = speech[max(0, (i := bisect_left(speech, (word.start, 0.0))) - 1) : i + 1]
        stretch = min(nearby, key=lambda x: max(x[0] - word.start, word.start - x[1]), default=None)
        start, limit = word.start, word.end + _LONGEST_WORD
        if stretch and stretch[0] - _REACH < start < stretch[1] + _REACH:
            opens = stretch != last_stretch and start < stretch[0] + _REACH
            start = stretch[0] if opens else max(stretch[0], min(start, stretch[1] - 0.04))
            # A word may outlast the VAD a little, but attention also looks across a long pause.
            overrun = word.end - _REACH - stretch[1]
            limit = min(limit, stretch[1] + overrun * (0 < overrun < _LONGEST_WORD))
            last_stretch = stretch
        starts.append(min(max(start, starts[-1]), seconds))
        limits.append(limit)
    return [
        dataclasses.replace(word, start=round(start, 3), end=round(max(start, min(limit, end)), 3))
        for word, start, limit, end in zip(
            words, starts[1:], limits, [*starts[2:], seconds], strict=False
        )
    ]
