"""How Whisper prefills, which tokens it may write, and how its hallucinations are filtered."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np
from keras import ops

from keras_asr.decoding.options import SearchOptions
from keras_asr.decoding.scorers.base import Restriction
from keras_asr.decoding.shortlist import Shortlist
from keras_asr.inference.fallback import Draft, repetition, skipped_speech
from keras_asr.inference.filters import Filter, no_speech_threshold
from keras_asr.inference.pipeline import Pipeline
from keras_asr.inference.request import Request
from keras_asr.inference.search import DecoderSearch, Search, Searched
from keras_asr.layers.base import Batch, Memory, Tensor, rows
from keras_asr.layers.decoders.transformer import TransformerDecoder
from keras_asr.models.config import ModelConfig
from keras_asr.models.family import Family
from keras_asr.models.whisper.checkpoint import WhisperCheckpoint
from keras_asr.models.whisper.language import other_language, rival_language
from keras_asr.models.whisper.prompt import Prompt
from keras_asr.models.whisper.script import one_script
from keras_asr.support.registry import construct


class Whisper(Family):
    reader = WhisperCheckpoint
    prompts_language = True
    fixed_vocabulary = True
    endpoint = None
    lag_seconds = 0.17

    @classmethod
    def claims(cls, config: ModelConfig) -> bool:
        return bool(config.prompt)

    @property
    def prompt(self) -> Prompt:
        return construct(Prompt, self.model.config.prompt or {}, "prompt")

    def prompt_tokens(self, language: Tensor) -> Tensor:
        return self.prompt.tokens(Request.read(language))

    @property
    def decoder(self) -> TransformerDecoder:
        assert isinstance(self.model.decoder, TransformerDecoder)
        return self.model.decoder

    def context(self, options: SearchOptions) -> list[int]:
        tokens = self.model.tokenizer.split(" ".join(options.prompt.split()))
        if len(tokens) > (most := self.decoder.max_tokens // 2 - 1):
            raise ValueError(f"The prompt has {len(tokens)} tokens, and Whisper takes up to {most}")
        return tokens

    def pipeline(self, options: SearchOptions) -> Pipeline:
        pipeline, languages = super().pipeline(options), list(self.model.languages)
        if options.prompt:
            room = self.decoder.max_tokens - len(self.context(options)) - self.prompt.length - 2
            pipeline = dataclasses.replace(
                pipeline,
                token_limit=lambda samples: ops.minimum(self.model.token_limit(samples), room),
            )
        pipeline = dataclasses.replace(pipeline, full_rate=self._full_rate(options))
        if options.phrases:
            return pipeline
        if self.prompt.languages and not self.prompt.default_language:
            pipeline = dataclasses.replace(
                pipeline, suspicion=self._other_language, rivalry=rival_language
            )
        script = (
            functools.partial(one_script, languages.index("zh") + 1) if "zh" in languages else None
        )
        return dataclasses.replace(pipeline, checks=[skipped_speech, repetition], rewrite=script)

    def _other_language(self, draft: Draft) -> Tensor:
        prompt, seconds = self.prompt, self.model.frame_seconds
        return other_language(self.decoder, prompt.start, prompt.languages, seconds, draft)

    def _full_rate(self, options: SearchOptions) -> Callable[[Tensor], Tensor] | None:
        """Which languages the fast window does not merge frames for, if there are any."""
        slow = [code not in options.fast_languages for code in self.model.languages]
        if not (
            options.fast_languages and any(slow) and self.model.encoder.merge_after is not None
        ):
            return None
        default = self.prompt.default_language
        table = np.array([default and slow[default - 1], *slow], "int32")
        return lambda language: rows(table, ops.minimum(language, len(slow))) > 0

    def encoding(self, batch: Batch) -> dict[str, Tensor]:
        full_rate = self._full_rate(construct(SearchOptions, self.model.config.search, "search"))
        if not full_rate or "teacher_features" in batch:  # A teacher's frames have one rate.
            return {}
        return {"full_rate": full_rate(Request.read(batch["language"]).language)}

    def search(self, options: SearchOptions) -> Search:
        decoder, tokenizer = self.decoder, self.model.tokenizer
        allowed = self.prompt.allowed(tokenizer.end_id)
        scorers, shortlist = self.scorers(options), None
        is_greedy = options.beam == 1 and not (scorers or options.prompt or options.has_lists)
        if options.shortlist_margin and is_greedy:
            shortlist = Shortlist(decoder.embedding, allowed, options.shortlist_margin)
        scorers.append(Restriction(allowed, len(tokenizer)))
        context, full_rate = self.context(options), self._full_rate(options)

        def search(memory: Memory, limits: Tensor, code: Tensor) -> Searched:
            request, usual = Request.read(code), self.model.frame_seconds
            seconds = ops.cast(memory.lengths, "float32") * request.frame_seconds(usual)
            state = decoder.initial_state(memory, options.beam, 0)
            prefilled = self.prompt.prefill(decoder, context, state, code, seconds)
            if full_rate:  # A window that is about to be encoded again need not be searched.
                again = full_rate(prefilled.language) & ~request.full_rate & (request.language < 1)
                limits *= ops.cast(~again, "int32")
            return DecoderSearch(
                decoder,
                tokenizer,
                usual,
                options,
                lambda *_: prefilled,
                scorers,
                None,
                shortlist,
                self.lists,
            )(memory, limits, code)

        return search

    def filters(self, options: SearchOptions) -> list[Filter]:
        # Single words often reach a no-speech probability of 0.8, so that alone drops nothing.
        return [*super().filters(options), no_speech_threshold(0.85, -1)]

    def phrase_filters(self, options: SearchOptions) -> list[Filter]:
        return [*super().phrase_filters(options), no_speech_threshold(0.8, -0.5)]
