"""Training the network that moves the lips, from recorded faces or from timed phones."""
