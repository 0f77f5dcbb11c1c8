"""A few seconds of synthesised speech, for demonstrations and for checking exports.

It was made with Piper's `en_US-john-medium` voice; no person said it.
"""

from pathlib import Path

SAMPLE = Path(__file__).parent / "synthesised.wav"
SAMPLE_TEXT = "enter five two seven nine"
