"""Make the fast form of a model, which needs a few passes for a clip."""
