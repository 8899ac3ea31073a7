"""Tuning and testing on individuals."""
