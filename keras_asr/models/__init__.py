"""The one recogniser class and its config."""
