"""Turn the things of a scene, and what a timeline does with them, into goals for the model."""
