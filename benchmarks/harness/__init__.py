"""What the benchmarks share: servers, measured processes, isolation and tables."""
