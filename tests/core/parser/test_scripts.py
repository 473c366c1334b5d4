import pytest

from crawlerproj.core.parser.scripts import imports_of


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("import a, {b} from './a.js'\nimport * as c from \"../c.js\"", "./a.js ../c.js"),
        ('import{a}from"/a.js";export*from"./b.js";import"./c.js"', "/a.js ./b.js ./c.js"),
        ("await import('https://cdn.test/a.js', {}); import('./' + a)", "https://cdn.test/a.js"),
        ("import 'vue'; import a from '@scope/a'; Array.from('./a'); a.import('./a')", ""),
        ("// import './a'\n/* import './b'\n*/ x = \"import './c'\" + `\nimport './d'`", ""),
        ("x = /['`\\/]/g; y = a / b; import './a'; z = c / d", "./a"),
    ],
)
def test_only_real_imports_of_urls_are_found(script, expected):
    assert [href for href, _ in imports_of(script)] == expected.split()
