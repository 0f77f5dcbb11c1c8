import numpy as np

from keras_asr.inference.filters import Evidence, vad_threshold


def test_unsure_words_go_unless_the_vad_is_certain_or_had_too_little_to_judge():
    log_prob, speech = np.array([-2, -0.1, -2, -2]), np.array([0.96, 0.96, 1, 0.96])
    evidence = Evidence(log_prob, np.zeros(4), speech, np.array([80000, 80000, 80000, 16000]))
    assert vad_threshold(-0.8)(evidence).tolist() == [True, False, False, False]
