"""Captions measured from motion: events, and the words for them."""
