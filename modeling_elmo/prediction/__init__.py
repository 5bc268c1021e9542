"""Trained task models on raw text."""
