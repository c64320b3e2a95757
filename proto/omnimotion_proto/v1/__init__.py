"""The package ``omnimotion.v1``."""
