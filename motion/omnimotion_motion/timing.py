"""The clock that data sets and models share."""

FPS = 30
"""Frames a second."""
