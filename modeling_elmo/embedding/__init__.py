"""From sentences to arrays, and from arrays to files."""
