"""The face: its named shapes, lips that follow speech, and the blinks, glances and moods that keep it alive."""
