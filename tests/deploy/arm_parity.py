"""`python arm_parity.py CASES ARM_PYTHON...`: exports say on aarch64 what they say here."""

import subprocess
import sys
from pathlib import Path

from keras_asr.sample import SAMPLE

EXAMPLE = Path(__file__).parents[2] / "export" / "plain_interpreter.py"

if __name__ == "__main__":
    cases, *arm_python = sys.argv[1:]
    for name in ("las_pyramid", "whisper_tiny"):
        here, on_arm = (
            subprocess.check_output([*python, EXAMPLE, f"{cases}/{name}.tflite", SAMPLE], text=True)
            for python in ([sys.executable], arm_python)
        )
        print(f"{name}: {here.strip()!r} here, {on_arm.strip()!r} on aarch64", flush=True)
        # Processors round differently, which can tip a doubtful punctuation mark.
        here, on_arm = ("".join(filter(str.isalnum, text)) for text in (here, on_arm))
        if on_arm != here or not here:
            sys.exit(f"{name} does not say the same on aarch64")
