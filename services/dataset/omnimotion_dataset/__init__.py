"""Turn mocap sources into normalised, captioned takes."""
