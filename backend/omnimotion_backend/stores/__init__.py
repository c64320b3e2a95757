"""Where data sets and checkpoints are kept."""
