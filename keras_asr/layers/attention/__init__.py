"""Attentions for recurrent decoders."""
