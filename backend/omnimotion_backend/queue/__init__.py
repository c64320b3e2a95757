"""Jobs: the workers that run them, and the broker that wakes those."""
