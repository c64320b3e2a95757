"""The catalogue of actions: what the model is taught to do, in which words, and from which examples."""
