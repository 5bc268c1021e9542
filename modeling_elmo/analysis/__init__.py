"""What the layers know: the analyses of the paper's section 5."""
