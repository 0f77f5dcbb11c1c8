"""Decoders: a `Memory` and earlier tokens to the next token."""
