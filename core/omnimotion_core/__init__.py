"""What every OmniMotion service shares."""
