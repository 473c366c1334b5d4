"""What is computed from a stored job."""
