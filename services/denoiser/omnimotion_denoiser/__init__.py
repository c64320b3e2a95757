"""The diffusion transformer and its sampler."""
