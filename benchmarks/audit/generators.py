"""Real builds of this project's own docs, by MkDocs and by Hugo."""

import re
import subprocess
from pathlib import Path

from benchmarks.harness.processes import ROOT

BASE = "https://docs.example.test/v2/"
_MKDOCS_CONFIG = f"site_name: Docs\nsite_url: {BASE}\ntheme: {{name: material, font: false}}\n"
_HUGO_CONFIG = f'baseURL = "{BASE}"\ntitle = "Docs"\ntheme = "plain"\n'
_HUGO_CONFIG += '[markup.goldmark.renderHooks.link]\nuseEmbedded = "always"\n'
_HUGO_CONFIG += '[markup.goldmark.renderHooks.image]\nuseEmbedded = "always"\n'
_LINK_OUT_OF_THE_DOCS = re.compile(r"\[([^\]]*)\]\([./]*(?:README|CHANGELOG|examples)[^)]*\)")


def build_with_mkdocs(tools: Path, project: Path) -> Path:
    _copy_docs(project / "docs", "index.md")
    (project / "mkdocs.yml").write_text(_MKDOCS_CONFIG)
    subprocess.run([tools / "mkdocs", "build", "-q"], cwd=project, check=True, capture_output=True)
    return project / "site"


def build_with_hugo(tools: Path, project: Path) -> Path:
    """The theme is the one that Hugo itself makes for a new site."""
    _copy_docs(project / "content", "_index.md")
    (project / "hugo.toml").write_text("")
    subprocess.run([tools / "hugo", "new", "theme", "plain"], cwd=project, capture_output=True)
    (project / "hugo.toml").write_text(_HUGO_CONFIG)
    subprocess.run([tools / "hugo", "--quiet"], cwd=project, check=True)
    return project / "public"


def _copy_docs(target: Path, index: str) -> None:
    for file in filter(Path.is_file, (ROOT / "docs").rglob("*")):
        (copy := target / file.relative_to(ROOT / "docs")).parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes())
        if file.suffix == ".md":
            text = _LINK_OUT_OF_THE_DOCS.sub(r"\1", file.read_text())
            copy.write_text(f"---\ntitle: {file.stem}\n---\n{text}")
    (target / index).write_text("---\ntitle: Docs\n---\nSee [Audits](audit.md#findings).\n")
