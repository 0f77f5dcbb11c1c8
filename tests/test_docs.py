"""Every Python block in the manual runs, page by page."""

import re
from pathlib import Path

import pytest
import soundfile

from keras_asr import audio
from keras_asr.layers import attentions
from keras_asr.sample import SAMPLE, SAMPLE_TEXT

ROOT = Path(__file__).parents[1]
BLOCKS = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text("utf-8")))
}
THAT_TRAIN = {"README.md", "fine-tuning.md"}


@pytest.mark.parametrize(
    "page", [pytest.param(p, marks=pytest.mark.full if p in THAT_TRAIN else ()) for p in BLOCKS]
)
def test_code_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("keras_asr.layers.attentions.classes", dict(attentions.classes))
    speech = audio.load(SAMPLE)
    soundfile.write("clip.wav", speech, 16000)
    for name, count in (("train", 4), ("valid", 2), ("test", 2)):
        for number in range(count):
            soundfile.write(f"{name}{number}.wav", speech[number * 400 :], 16000)
        rows = "".join(f"{name}{number}.wav,{SAMPLE_TEXT}\n" for number in range(count))
        Path(f"{name}.csv").write_text(f"audio,text\n{rows}")
    names = {"__name__": "__main__"}
    for block in BLOCKS[page]:
        exec(compile(block, page, "exec"), names)


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("zoo/**/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
