"""A generated web on loopback, for the demo, the tests and the benchmarks."""

from crawlerproj.samplesite.running import RunningWeb, serve
from crawlerproj.samplesite.web import Fault, SampleWeb

__all__ = ["Fault", "RunningWeb", "SampleWeb", "serve"]
