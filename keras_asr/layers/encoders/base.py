"""What every encoder offers."""

from typing import Any

from keras_asr.layers.base import Block, shortened


class Encoder(Block):
    """`encoder(features, lengths)` gives a `Memory` with `reduction` times fewer frames."""

    reduction = 1

    def frame_count(self, frames: Any) -> Any:
        return shortened(frames, self.reduction)
