"""Score a model beside real motion."""
