"""Transcribes files with TensorFlow Serving's REST API.

python serving_client.py http://localhost:8501/v1/models/asr a.wav b.m4a
"""

import json
import sys
from urllib.request import Request, urlopen

import numpy as np

from keras_asr import audio

url, *paths = sys.argv[1:]
clips = [audio.load(path) for path in paths]
lengths = [len(clip) for clip in clips]
inputs = {
    "audio": [np.pad(clip, (0, max(lengths) - len(clip))).tolist() for clip in clips],
    "lengths": lengths,
}
with urlopen(f"{url}/metadata", timeout=60) as response:
    signatures = json.load(response)["metadata"]["signature_def"]["signature_def"]
if "language" in signatures["serving_default"]["inputs"]:
    inputs["language"] = [0] * len(clips)  # Multilingual models need it; 0 detects the language.

body = json.dumps({"inputs": inputs}).encode()
request = Request(f"{url}:predict", body, {"Content-Type": "application/json"})
with urlopen(request, timeout=600) as response:
    print(*json.load(response)["outputs"]["text"], sep="\n")
