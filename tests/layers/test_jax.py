"""The layers give the same answers on Keras's JAX backend, and train there."""

import os
import subprocess
import sys

import numpy as np
import pytest
from miniatures import ARCHITECTURES, ATTENTIONS, batch_of, clips, miniature, texts

ON_JAX = """
import sys, keras, numpy as np, keras_asr
assert keras.backend.backend() == "jax"
keras.utils.set_random_seed(0)
for stem in sys.argv[1:]:
    model, batch = keras_asr.zoo.load(stem + ".keras"), dict(np.load(stem + ".npz"))
    expected = batch.pop("expected")
    np.testing.assert_allclose(model.predict_on_batch(batch)["loss"], expected, rtol=1e-3)
    model.compile(keras.optimizers.Adam(0.003), jit_compile=True)
    for _ in range(10):
        model.train_on_batch(batch)
    # Hard attention's training loss holds a random reward, which need not fall.
    assert model.predict_on_batch(batch)["loss"].sum() < expected.sum()
"""


@pytest.mark.full
@pytest.mark.parametrize("case", ARCHITECTURES + ATTENTIONS)
def test_a_saved_model_runs_and_trains_on_jax(case, tmp_path):
    pytest.importorskip("jaxlib")
    model = miniature(case)
    batch = batch_of(model, clips(), texts(case))
    model.save(tmp_path / "model.keras")
    np.savez(tmp_path / "model.npz", expected=model(batch)["loss"], **batch)
    environment = os.environ | {"KERAS_BACKEND": "jax"}
    subprocess.run([sys.executable, "-c", ON_JAX, tmp_path / "model"], env=environment, check=True)


@pytest.mark.full
def test_a_new_recurrent_decoder_has_real_weights_on_jax():
    pytest.importorskip("jaxlib")
    code = "import keras_asr; keras_asr.zoo.build('location_aware').get_weights()"
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"KERAS_BACKEND": "jax"}, check=True
    )
