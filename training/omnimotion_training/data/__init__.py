"""From data sets to batches of captioned clips."""
