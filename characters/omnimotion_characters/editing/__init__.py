"""Give a take back in its own file, on its own skeleton, with one span made anew."""
