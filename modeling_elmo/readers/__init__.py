"""Every format of text, labels and vectors that the package reads."""
