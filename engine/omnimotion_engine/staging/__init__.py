"""Several characters on one stage: meetings, paired actions, giving way and listening."""
