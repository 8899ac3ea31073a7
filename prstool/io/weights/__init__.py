"""Weights files, in and out."""
