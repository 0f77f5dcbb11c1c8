import math

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_asr.text import (
    BytePairTokenizer,
    CharacterTokenizer,
    PieceTokenizer,
    SyllableTokenizer,
    Tokenizer,
    WordTokenizer,
    tokenizers,
)
from keras_asr.text.arpa import Arpa
from keras_asr.text.normalization import as_sentence, plain

TEXTS = [
    "the cat sat on the mat",
    "Don't stop the café",
    "北京 欢迎你",
    *(f"the{a} the {a}" for a in "bdfgklr"),
]
PIECES = PieceTokenizer.learn(TEXTS, 60)
BYTES = BytePairTokenizer.from_spellings(
    [bytes([i]) for i in range(256)] + [b" t", b"he", b" the"], 300
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  It’s 5 O'CLOCK -- 'stop'! ", "it's 5 o'clock stop"),
        ("北京， 欢迎 你 OK", "北京欢迎你 ok"),
        ("नमस्ते।", "नमस्ते"),
    ],
)
def test_plain(text, expected):
    assert plain(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I THINK I'M LATE", "I think I'm late."),
        ("go left", "Go left."),
        ("NO. WHY?", "No. Why?"),
        ("Ask NASA", "Ask NASA"),
        ("你好 ok", "你好 ok"),
        ("", ""),
    ],
)
def test_as_sentence(text, expected):
    assert as_sentence(text) == expected


@given(st.lists(st.text("the catsomé'北京", max_size=20), min_size=1, max_size=3))
def test_pieces_round_trip_and_agree_with_tensorflow_text(texts):
    expected = [PIECES.encode(text) for text in texts]
    assert [PIECES.decode(ids) for ids in expected] == list(map(plain, texts))
    tensor = tf.constant(list(map(plain, texts)))
    assert PIECES.split_tensor(tensor).to_list() == expected
    assert Tokenizer.split_tensor(PIECES, tensor).to_list() == expected


def test_pieces_are_learned_and_taken_greedily():
    assert len(PIECES.encode("the")) == 1
    assert PieceTokenizer([" ", " a", " ab", "a", "b", "bc", "c"]).encode("abc") == [3, 7]


def test_a_missing_character_is_named_and_can_be_added():
    tokenizer = CharacterTokenizer()
    assert tokenizer.missing_characters("Größe!") == {"ö", "ß"}
    with pytest.raises(ValueError, match="lacks 'ö'"):
        tokenizer.encode("größe")
    larger = tokenizer.extended("öß")
    assert larger.encode("go on") == tokenizer.encode("go on")
    assert larger.decode(larger.encode("größe")) == "größe"


@given(st.text(max_size=30))
def test_byte_pairs_spell_anything(text):
    assert BYTES.decode(BYTES.encode(text)) == BYTES.normalize(text)


@pytest.mark.parametrize(
    "tokenizer", [PIECES, BYTES, WordTokenizer.learn(TEXTS, 2), SyllableTokenizer.learn(TEXTS, 30)]
)
def test_config_rebuilds_the_tokenizer(tokenizer):
    assert tokenizers.create(tokenizer.get_config()).encode(
        TEXTS[0] + TEXTS[2]
    ) == tokenizer.encode(TEXTS[0] + TEXTS[2])


def test_syllables_take_their_reading_from_context():
    tokenizer = SyllableTokenizer()
    assert tokenizer.decode(tokenizer.encode("银行，行走的")) == "yin2 hang2 xing2 zou3 de5"
    assert tokenizer.encode("yin2 hang2") == tokenizer.encode("银行")


ARPA = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-1\t</s>
-0.7\tGO\t-0.2
-2\t<unk>

\\2-grams:
-0.1\t<s> GO
-0.3\tGO </s>

\\end\\
"""


@pytest.mark.parametrize(
    "saved",
    [ARPA, "\ufeff" + ARPA.replace("\n", "\r\n").replace("\t", " "), "A title\n" + ARPA.lower()],
)
def test_arpa_backs_off(saved, tmp_path):
    (tmp_path / "lm.arpa").write_bytes(saved.encode())
    model = Arpa(tmp_path / "lm.arpa")
    expected = {"Go!": -0.1 - 0.3, "go go": -0.1 - 0.2 - 0.7 - 0.3, "what": -0.5 - 2 - 1}
    assert {text: model.log_prob(text) / math.log(10) for text in expected} == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (ARPA[:-20], "line 13|no .end"),
        (ARPA.replace("-0.7", "x"), "line 8"),
        ("text", "not a whole ARPA"),
    ],
)
def test_a_broken_arpa_file_is_named(saved, message, tmp_path):
    (tmp_path / "lm.arpa").write_text(saved)
    with pytest.raises(ValueError, match=message):
        Arpa(tmp_path / "lm.arpa")
