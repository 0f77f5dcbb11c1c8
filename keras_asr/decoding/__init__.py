"""Search and all that surrounds it, in TensorFlow operations that convert to TFLite."""
