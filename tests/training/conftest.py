import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]


@pytest.fixture
def start_worker():
    """Starts `worker.py`. Whatever is still running when the test ends is killed."""
    started = []

    def start(*arguments, **environment):
        paths = os.pathsep.join([str(TESTS), str(TESTS.parent)])
        environment = os.environ | {"PYTHONPATH": paths, "CUDA_VISIBLE_DEVICES": ""} | environment
        command = [sys.executable, "-m", "training.worker", *map(str, arguments)]
        started.append(subprocess.Popen(command, env=environment))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
