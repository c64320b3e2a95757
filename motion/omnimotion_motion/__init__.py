"""Our own motion: its type, skeleton, kinematics, features, clean-up, sound and measured captions."""
