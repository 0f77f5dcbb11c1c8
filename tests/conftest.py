import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def corpora():
    """The folder of real speech, which holds `an4` and `librispeech_sample`."""
    if "KERAS_ASR_CORPORA" not in os.environ:
        pytest.skip("KERAS_ASR_CORPORA is not set")
    return Path(os.environ["KERAS_ASR_CORPORA"]).resolve()
