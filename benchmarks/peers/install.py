"""Installing the peers, apart from this project's own environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

from benchmarks.harness.console import progress
from benchmarks.harness.processes import ROOT
from benchmarks.harness.servers import program
from crawlerproj.core.errors import CrawlerError

_VENV = ROOT / ".tools" / "peers"
_REQUIREMENTS = Path(__file__).with_name("requirements.txt")
_RELEASE = "66a869d"
"""Version 0.2.0, from this checkout's history."""
PEER_PYTHON = str(_VENV / "bin" / "python")


def install_python_peers() -> str:
    """Returns their versions."""
    pins = _REQUIREMENTS.read_text()
    # The peers must run on the same Python as we do.
    stamp, wanted = _VENV / "installed", f"{sys.version}\n{_RELEASE}\n{pins}"
    if not stamp.exists() or stamp.read_text() != wanted:
        _run(sys.executable, "-m", "venv", "--clear", str(_VENV))
        # The pip of Python 3.11 refuses a URL that has no host.
        release = f"crawlerproj[fast] @ git+file://localhost{quote(str(ROOT))}@{_RELEASE}"
        _run(PEER_PYTHON, "-m", "pip", "install", "--quiet", "-r", str(_REQUIREMENTS), release)
        stamp.write_text(wanted)
    return ", ".join(pins.split()).replace("==", " ")


def install_wget2() -> str:
    """Returns its version, which is the distribution's choice."""
    if not shutil.which("wget2") and os.geteuid() == 0 and shutil.which("apt-get"):
        _run("apt-get", "update", "-qq")
        _run("apt-get", "install", "-y", "-qq", "wget2")
    banner = subprocess.check_output([program("wget2", "wget2"), "--version"], text=True)
    return banner.partition(" - ")[0]


def _run(*command: str) -> None:
    progress(" ".join(command))
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise CrawlerError(f"cannot install the peers: {' '.join(command)} failed")
