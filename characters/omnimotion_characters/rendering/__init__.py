"""Pictures and videos of a moving body. It knows nothing of file formats, which call it."""
