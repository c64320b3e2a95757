"""The built-in mannequin, skinned to our skeleton."""
