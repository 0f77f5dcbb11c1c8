"""Training runs that need a process of their own: `python -m training.worker JOB FOLDER`."""

import os
import signal
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from training import toys

from keras_asr import training
from keras_asr.training.updates import Updater


def mirrored(folder):
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    weights, losses = toys.after_updates(strategy, batch_size=2, accumulate=2, weight_noise=0.01)
    np.savez(folder / "result.npz", weights=weights, losses=losses)


def finetune(folder, name, kind, killed_at=None):
    """Dies, with no chance to tidy up, as it is about to make update number `killed_at`."""
    update = Updater.__call__

    def update_or_die(self, batch, step, mwer):
        if str(step) == killed_at:
            os.kill(os.getpid(), signal.SIGKILL)
        return update(self, batch, step, mwer)

    Updater.__call__ = update_or_die
    training.default_strategy()
    model = toys.model(**(toys.RANDOM if kind == "random" else {}))
    options = toys.RUN | {"checkpoints": folder / "checkpoints", "checkpoint_minutes": 0}
    history = model.finetune(toys.corpus(), toys.corpus(), **options).history
    np.savez(folder / f"{name}.npz", weights=toys.flat(model.get_weights()), losses=history["loss"])


if __name__ == "__main__":
    {"mirrored": mirrored, "finetune": finetune}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
