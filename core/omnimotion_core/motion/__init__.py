"""The skeleton, the motion type, and the geometry done on them."""
