"""Encoders: features to a `Memory`."""
