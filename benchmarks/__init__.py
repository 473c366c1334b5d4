"""Measurements to run from a checkout. They are not installed."""
