"""From requests to motions: plans, the clip loop, goals, loops, steering, and the models' contracts."""
