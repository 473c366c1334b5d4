"""The audit, beside lychee and LinkChecker, on manuals and builds with planted faults."""
