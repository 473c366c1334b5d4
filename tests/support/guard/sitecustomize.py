"""Python runs this at start-up in each process that a test starts: see tests/conftest.py."""

import loopback_guard

loopback_guard.install()
