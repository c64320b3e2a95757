"""Write structured captions of clips."""
