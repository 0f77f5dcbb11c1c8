from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import write_wav

from keras_asr import data
from keras_asr.data import Corpus, Utterance


def spoken_by(speakers):
    return Corpus(Utterance(f"{n}.wav", "", who, 36.0) for n, who in enumerate(speakers))


def test_slices_and_sums_are_corpora():
    corpus = spoken_by("abcd")
    joined = corpus[2:] + corpus[:1]
    assert [utterance.speaker for utterance in joined] == list("cda")
    assert joined.hours == pytest.approx(0.03)


@given(
    st.lists(st.sampled_from([*"abcde", None]), min_size=2), st.floats(0.01, 0.99), st.integers()
)
def test_a_split_loses_nothing_and_keeps_speakers_apart(speakers, fraction, seed):
    corpus = spoken_by(speakers)
    train, valid = corpus.split(fraction, seed)
    assert train and valid
    assert sorted(u.name for u in train + valid) == sorted(u.name for u in corpus)
    assert list(valid) == list(corpus.split(fraction, seed)[1])
    if len(corpus.speakers) > 1:
        assert not train.speakers & valid.speakers


@pytest.mark.parametrize("speakers", [["ann"] * 200, [None] * 200, list(map(str, range(40))) * 5])
def test_a_split_has_the_size_asked_for(speakers):
    first, second = (spoken_by(speakers).split(0.1, seed)[1] for seed in (0, 1))
    assert len(first) == len(second) == 20
    assert list(first) != list(second)


def test_check_says_what_it_drops_and_why(tmp_path):
    good = write_wav(tmp_path / "good.wav", 1.004)
    (tmp_path / "broken.wav").write_text("not sound")
    corpus = [
        Utterance(good, "café", "ann", duration=1.0),
        Utterance(good, "", "bo", offset=0.5),
        Utterance(tmp_path / "gone.wav", "a"),
        Utterance(tmp_path / "broken.wav", "a"),
        Utterance(good, "a", duration=9.0),
        Utterance(good, "a", duration=0.001),
        Utterance(good, "a", offset=5.0),
        Utterance(good, "ß" * 99),
    ]
    model = SimpleNamespace(
        tokenizer=SimpleNamespace(missing_characters=lambda text: set(text) - set("abcdef")),
        unfit_reason=lambda text, seconds: "no room" if len(text) > 20 * seconds else None,
    )
    report = data.check(corpus, model)
    assert [utterance.duration for utterance in report.usable] == [1.004, 0.504]
    assert [problem.utterance.text for problem in report.problems] == [*"aaaaa", "ß" * 99]
    assert report.missing_characters == {"é"}
    summary = report.summary(examples=1)
    for part in [
        "2 of 8 utterances",
        "Speakers: 2",
        "Empty transcripts: 1",
        "lacks: 'é'",
        f"Dropped 1, missing audio:\n  {tmp_path}/gone.wav: no such file",
        "Dropped 2, broken audio",
        "Dropped 2, wrong duration",
        "not the stated 9 s\n  and 1 more",
        "good.wav: no room",
    ]:
        assert part in summary
    assert len(data.check(corpus).usable) == 3
