"""Scoring people, and making their scores comparable."""
