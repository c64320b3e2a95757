"""A game character's whole move set, from a data file."""
