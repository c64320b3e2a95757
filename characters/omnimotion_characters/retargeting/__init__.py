"""Map the motion of any humanoid skeleton to ours."""
