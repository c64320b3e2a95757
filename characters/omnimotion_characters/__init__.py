"""Other people's skeletons and files: formats, retargeting, skins and rendering."""
