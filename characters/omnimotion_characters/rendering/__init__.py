"""The built-in body, and pictures of it."""
