"""The benchmark's parts: running an engine, the figures, and their text and chart."""
