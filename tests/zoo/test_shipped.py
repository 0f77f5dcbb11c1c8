"""The zoo's own weights, on real speech."""

import json

import numpy as np
import pytest
from miniatures import ARCHITECTURES

import keras_asr
from keras_asr import data
from keras_asr.zoo import catalog
from keras_asr.zoo.weights import read_weights, write_weights

OPEN_ENGLISH = {"las_pyramid": 0.3, "las_whisper": 0.2}
SMALL = sorted(set(ARCHITECTURES) - {*OPEN_ENGLISH, "syllable_transformer"})


@pytest.mark.parametrize(("name", "most"), OPEN_ENGLISH.items())
def test_open_english(name, most, corpora):
    test = data.load(corpora / "librispeech_sample/test.jsonl")
    assert keras_asr.evaluate(keras_asr.zoo.load(name), test).wer <= most


def card(name, test):
    return json.loads((catalog.folder_of(name) / catalog.FIGURES).read_bytes())["tests"][test]


@pytest.mark.parametrize("name", SMALL)
def test_small_models_understand_open_english(name, corpora):
    assert (catalog.folder_of(name) / catalog.WEIGHTS).stat().st_size <= 4e6
    test = data.load(corpora / "librispeech_sample/test.jsonl")[::4]
    # The margin is about two standard errors on these ten utterances.
    most = card(name, "200 of test-clean")["wer"] + 0.1
    assert keras_asr.evaluate(keras_asr.zoo.load(name), test).wer <= most


@pytest.mark.full
@pytest.mark.parametrize("name", SMALL)
def test_small_models_match_their_cards(name, corpora):
    report = keras_asr.evaluate(keras_asr.zoo.load(name), data.load(corpora / "an4/test.jsonl"))
    # The card is of the int8 export, whose rounding changes more words the less sure a model is.
    assert report.wer <= 1.1 * card(name, "AN4")["wer"] + 0.01


def test_the_second_stage_tells_homophones_apart():
    model, text = keras_asr.zoo.load("syllable_transformer"), "这是一个城市的市场"
    syllables = np.int32([model.tokenizer.encode(text)])
    assert len(set(syllables[0, [1, 5, 7]])) == 1  # 是 and 市 sound alike.
    found = model.family.find_words(syllables, np.int32([len(text)]), model.search_options())
    assert model.output_tokenizer.decode(found.tokens[0, 0, : found.lengths[0, 0]].numpy()) == text


def test_every_model_is_listed_with_its_figures():
    models = keras_asr.zoo.list_models()
    assert {model.name for model in models} >= set(ARCHITECTURES)
    for model in models:
        assert f"({model.megabytes} MB)" in (catalog.ROOT / model.name / "README.md").read_text(
            "utf-8"
        )
        assert "%" in model.error_rate


def test_weights_are_stored_and_matched_by_name(las, tmp_path):
    write_weights(las, None, tmp_path)
    stored = read_weights(tmp_path)
    copy = keras_asr.SpeechRecognizer(stored.config)
    stored._replace(arrays=dict(reversed(stored.arrays.items()))).fill(copy)
    np.testing.assert_equal(copy.get_weights(), las.get_weights())
    renamed = {name.replace("stem_map", "other"): x for name, x in stored.arrays.items()}
    with pytest.raises(ValueError, match=r"differ in .*encoder.stem_map.kernel"):
        stored._replace(arrays=renamed).fill(copy)
