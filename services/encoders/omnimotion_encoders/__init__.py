"""Encoders that turn a condition into tokens."""
