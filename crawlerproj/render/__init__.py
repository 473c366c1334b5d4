"""Running a page's scripts in Chromium, which has no network: the caller answers its requests."""
