"""The search against exhaustive enumeration, on a decoder that is a table of probabilities."""

import contextlib
import itertools

import numpy as np
import pytest
import scipy.special
import tensorflow as tf

from keras_asr.decoding.beam_search import BeamSearch
from keras_asr.decoding.list_search import list_search
from keras_asr.decoding.scorers.base import Restriction
from keras_asr.decoding.scorers.ctc_prefix import CtcPrefixScorer
from keras_asr.decoding.scorers.lists import Lists, ListScorer
from keras_asr.decoding.shortlist import Shortlist
from keras_asr.layers.decoders.base import DecoderState
from keras_asr.layers.export_mode import exporting
from keras_asr.layers.linear import Embedding
from keras_asr.runtime.lists import Vocabulary, compile_lists
from keras_asr.text import CharacterTokenizer

FRAMES = 200


class TableDecoder:
    """`table[position, last token]` holds the next logits; it looks at `looks[position]`."""

    def __init__(self, table, looks=None):
        self.table = tf.constant(table, tf.float32)
        self.looks = tf.constant(np.arange(len(table)) * 3 if looks is None else looks, tf.int32)

    def advance(self, token, state):
        alignment = tf.one_hot(tf.fill(tf.shape(token), self.looks[state.position]), FRAMES)
        return tf.gather(self.table[state.position], token), state._replace(alignment=alignment)

    def logits(self, hidden):
        return hidden


def search(decoder, beam, limit, **options):
    start = DecoderState(tf.constant(0), (), (), tf.zeros((beam, FRAMES)), (), beam)
    found = BeamSearch(decoder, 0, 0.04, **options)(
        start, *(tf.constant([x]) for x in (0, FRAMES, limit))
    )
    rows = zip(found.tokens[0], found.lengths[0], found.scores[0], found.ranks[0], strict=True)
    return [(tuple(ids.numpy()[:n]), float(score)) for ids, n, score, rank in rows if rank > -1e8]


def log_prob(table, ids):
    steps = scipy.special.log_softmax(table, axis=-1)
    return sum(steps[i, a, b] for i, (a, b) in enumerate(itertools.pairwise((0, *ids, 0))))


def sequences(size, longest):
    return [ids for n in range(longest + 1) for ids in itertools.product(range(1, size), repeat=n)]


def ctc_totals(log_probs):
    totals, (frames, size) = {}, log_probs.shape
    for path in itertools.product(range(size), repeat=frames):
        ids = tuple(token for token, _ in itertools.groupby(path) if token)
        totals[ids] = totals.get(ids, 0) + np.exp(log_probs[range(frames), path].sum())
    return totals


def forcing(ids, size=4):
    return np.repeat(20 * np.eye(size)[[*ids, 0]][:, None], size, axis=1)


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_beam_finds_the_best_joint_score(seed):
    random = np.random.default_rng(seed)
    table = random.normal(0, 2, (4, 3, 3))
    ctc = scipy.special.log_softmax(random.normal(0, 2, (5, 3)), axis=-1)
    scorer = CtcPrefixScorer(
        tf.constant(np.pad(ctc, ((0, FRAMES - 5), (0, 0)))[None], tf.float32),
        tf.constant([5]),
        16,
        0.4,
    )
    totals = ctc_totals(ctc)
    joint = {ids: 0.6 * log_prob(table, ids) + 0.4 * np.log(totals[ids]) for ids in sequences(3, 3)}
    ids, score = search(TableDecoder(table), 16, 3, scorers=[scorer], decoder_weight=0.6)[0]
    assert ids == max(joint, key=joint.get)
    assert score == pytest.approx(joint[ids], abs=1e-4)


def test_greedy_search_takes_each_best_token_across_buffer_growth():
    ids = tuple(np.random.default_rng(0).integers(1, 4, 60))
    assert search(TableDecoder(forcing(ids)), 1, 100)[0][0] == ids
    assert search(TableDecoder(forcing(ids)), 1, 40)[0][0] == ids[:40]


def test_length_normalisation_reverses_a_short_and_a_long_hypothesis():
    table = forcing([1, 2, 3])
    table[0, :, 0] = 20.1
    decoder = TableDecoder(table)
    assert search(decoder, 2, 3)[0][0] == ()
    assert search(decoder, 2, 3, token_lengths=tf.constant([0.0, 1, 1, 1]))[0][0] == (1, 2, 3)


@pytest.mark.parametrize("unit", [(1,), (1, 2), (1, 2, 3, 3, 2, 1, 3)])
def test_a_loop_is_cut_but_a_spoken_repetition_stays(unit):
    ids = unit * 6
    assert search(TableDecoder(forcing(ids)), 1, 100)[0][0] == ids
    circling = np.resize(np.arange(len(unit)) * 3, len(ids) + 1)
    assert search(TableDecoder(forcing(ids), circling), 1, 100)[0][0] == unit


@pytest.mark.parametrize("unit", [(1,), (1, 2), (1, 2, 3, 3, 2, 1, 3)])
def test_unlikely_text_repeats_no_phrase_wherever_attention_goes(unit):
    ids = unit * 6
    likely, unlikely = forcing(ids, 20), forcing(ids, 20) / 20
    assert search(TableDecoder(likely), 1, 100, loop_threshold=-1.0)[0][0] == ids
    assert search(TableDecoder(unlikely), 1, 100, loop_threshold=-1.0)[0][0] == unit


def test_a_language_model_does_not_make_a_clear_repetition_a_loop():
    ids, doubts = (1, 2) * 6, Restriction(np.arange(4), 4)
    doubts.penalties -= 3
    found = search(TableDecoder(forcing(ids)), 1, 100, scorers=[doubts], loop_threshold=-1.0)
    assert found[0][0] == ids


def test_unlikely_text_may_use_the_same_words_again_later():
    ids = (1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 7)
    assert search(TableDecoder(forcing(ids, 20) / 20), 1, 100, loop_threshold=-1.0)[0][0] == ids


def test_ctc_prefix_scores_match_path_enumeration_despite_padding():
    log_probs = scipy.special.log_softmax(np.random.default_rng(0).normal(0, 2, (8, 3)), axis=-1)
    totals = ctc_totals(log_probs[:6])
    scorer = CtcPrefixScorer(tf.constant(log_probs[None], tf.float32), tf.constant([6]), 1, 1.0)

    def beginning_with(prefix):
        return sum(chance for ids, chance in totals.items() if ids[: len(prefix)] == prefix)

    for prefix in sequences(3, 3):
        state = scorer.initial_state(1)
        for token in prefix:
            state = scorer.advance(state, tf.constant([token]))
        ratios = np.exp(scorer.score(state)[0])
        expected = [totals[prefix], *(beginning_with((*prefix, token)) for token in (1, 2))]
        np.testing.assert_allclose(ratios * beginning_with(prefix), expected, rtol=1e-3, atol=1e-12)
        assert ratios.sum() == pytest.approx(1, abs=1e-4)


def listed(**lists):
    tokenizer = CharacterTokenizer("ab")
    vocabulary = Vocabulary(tokenizer.spellings, tokenizer.method, tokenizer.end_id, False)
    given = {"phrases": (), "slots": {}, "hotwords": (), "margin": 50, "bonus": 2} | lists
    return tokenizer, Lists.read(tf.constant(compile_lists(vocabulary, **given).table))


@pytest.mark.parametrize("seed", range(3))
def test_phrases_give_the_likeliest_of_the_list(seed):
    names = ["a", "a b", "ab"]
    tokenizer, lists = listed(phrases=["bb", "b {x}", "{x} a", "b a"], slots={"x": names})
    phrases = {"bb", *(f"b {x}" for x in names), *(f"{x} a" for x in names)}
    table = np.random.default_rng(seed).normal(0, 2, (8, 4, 4))
    scorer = ListScorer(lists, tokenizer.spellings, tf.constant(1))
    found = search(TableDecoder(table), 8, 7, scorers=[scorer], fill_beam=True)
    assert [tokenizer.decode(ids) for ids, _ in found] == sorted(
        phrases, key=lambda p: -log_prob(table, tokenizer.encode(p))
    )


@pytest.mark.parametrize(("margin", "accepted"), [(2.9, False), (3.1, True)])
def test_a_phrase_is_judged_against_the_best_unconstrained_reading(margin, accepted):
    tokenizer, lists = listed(phrases=["ab"], margin=margin)
    table = forcing(tokenizer.encode("aa"))
    table[2, :, tokenizer.encode("b")[-1]] = 17
    start = DecoderState(tf.constant(0), (), (), tf.zeros((2, FRAMES)), (), 2)
    first, frames, limits = (tf.constant([x]) for x in (0, FRAMES, 3))

    def steered(scorer):
        return BeamSearch(TableDecoder(table), 0, 0.04, scorers=[scorer])(
            start, first, frames, limits
        )

    found = list_search(lists, tokenizer.spellings, steered, None, limits, 2)
    assert float(found.ranks[0, 0]) == pytest.approx(-3 if accepted else -1e9, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "times"),
    [("b ab b a ab", 2), ("ab bba", 1), ("ab bb", 1), ("aa", 0), ("a", 0), ("bab", 0), ("aba", 0)],
)
def test_hotwords_are_rewarded_only_as_whole_words(text, times):
    tokenizer, lists = listed(hotwords=["ab", "ab bbb"])
    scorer = ListScorer(lists, tokenizer.spellings, tf.constant(1))

    def reward(text):
        state, total = scorer.initial_state(1), 0
        for token in [*tokenizer.encode(text), 0]:
            total += float(scorer.score(state)[0, token])
            state = scorer.advance(state, tf.constant([token]))
        return total

    assert reward("ab") > 2
    assert reward(text) == pytest.approx(times * reward("ab"), abs=1e-2)


@pytest.mark.parametrize("mode", [contextlib.nullcontext, exporting])
def test_the_shortlist_stops_at_the_first_block_with_a_clear_winner(mode):
    embedding, end = Embedding(20_000, 256), 19_990
    table = np.random.default_rng(0).choice(np.float32([-1, 1]), (20_000, 256))
    embedding.table.assign(table)
    allowed = np.setdiff1d(np.arange(end + 1), [9])
    # A rare token beats a clear common one unseen; a suppressed one never wins.
    hidden = table[[7, 5000, 19_000, end, 8, 9, 19_995, 7]]
    hidden[-1] = 0.9 * table[7] + table[19_000] * 1.2
    must_end = np.arange(len(hidden)) == 4
    with mode():
        np.testing.assert_array_equal(embedding(tf.range(20_000)), table)
        logits = embedding.scores(tf.constant(hidden)).numpy()
        quick, exact = (Shortlist(embedding, allowed, m)(hidden, must_end) for m in (7.0, 1e6))
    np.testing.assert_allclose(logits, hidden @ table.T, atol=1e-3)
    best = np.where(must_end, end, allowed[logits[:, allowed].argmax(1)])
    assert exact.tokens.numpy().ravel().tolist() == best.tolist()
    assert quick.tokens.numpy().ravel().tolist() == [*best[:-1], 7] != best.tolist()
    log_probs = tf.nn.log_softmax(logits[:, allowed]).numpy()
    expected = log_probs[np.arange(len(best)), np.searchsorted(allowed, best)]
    np.testing.assert_allclose(exact.log_probs[:, 0], expected, atol=1e-3)
