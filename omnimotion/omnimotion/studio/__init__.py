"""A local page to look at motion and to steer it. Of OmniMotion it uses only what ``import omnimotion`` gives."""
