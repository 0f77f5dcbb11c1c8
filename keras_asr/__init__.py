"""Attention-based speech recognisers in Keras, with export to one TFLite file."""
