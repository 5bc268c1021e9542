"""Learning from what another model says of raw text. `lesson.py` is the way in."""
