"""Turn a request into motion, clip by clip."""
