"""The ConvS2S encoder."""

from collections.abc import Sequence

from keras import ops

from keras_asr.layers.base import Memory, Tensor, join_frames, positions, shortened, zero_padding
from keras_asr.layers.encoders.base import Encoder, encoders
from keras_asr.layers.gated import HALF_VARIANCE, NormalizedLinear, gated_blocks
from keras_asr.layers.linear import Embedding, windows


@encoders.register("convs2s")
class ConvS2sEncoder(Encoder):
    """Gated convolutions. Its states z are the keys, and z plus the embedded input the values.

    Args:
        groups: (count, width, kernel size) for each run of blocks.
        max_frames: learned positions; later frames share the last.
        attention_layers: the decoder's; gradients into the blocks are divided by it.
        reduction: so many frames are joined into one first.
    """

    def __init__(
        self,
        embedding_units: int = 128,
        groups: Sequence[Sequence[int]] = ((4, 128, 5),),
        max_frames: int = 1024,
        attention_layers: int = 1,
        dropout: float = 0.1,
        reduction: int = 1,
        **kwargs: object,
    ) -> None:
        super().__init__(**kwargs)
        self.max_frames, self.attention_layers = max_frames, attention_layers
        self.reduction = reduction
        self.frame_map = NormalizedLinear(embedding_units)
        self.position_embedding = Embedding(max_frames, embedding_units)
        self.blocks = gated_blocks(groups, dropout)
        self.input_map = NormalizedLinear(self.blocks[0].width, 1 - dropout)
        self.output_map = NormalizedLinear(embedding_units)

    def call(self, features: Tensor, lengths: Tensor, training: bool = False) -> Memory:
        if self.reduction > 1:
            features = join_frames(zero_padding(features, lengths), self.reduction)
            lengths = shortened(lengths, self.reduction)
        places = ops.minimum(positions(features), self.max_frames - 1)
        embedded = self.frame_map(features) + self.position_embedding(places)
        states = self.input_map(embedded)
        for block in self.blocks:
            gated, kept = block(
                states, windows(zero_padding(states, lengths), block.size), training=training
            )
            states = (gated + kept) * HALF_VARIANCE
        states = self.output_map(states)
        if training:
            share = 1 / self.attention_layers
            states = states * share + ops.stop_gradient(states) * (1 - share)
        return Memory.of(states, lengths)._replace(values=(states + embedded) * HALF_VARIANCE)
