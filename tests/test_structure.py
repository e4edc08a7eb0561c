"""Dependencies point down the table in the manual's architecture, which lists every part."""

import ast
import re

from support import ROOT

PACKAGE = "python/hushgate/"
LONGEST_FILE = 550
_ROWS = re.findall(
    r"^\| (`(?:python|crates)/.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.M
)
DEPTHS = {
    (PACKAGE * name.startswith("_") + name).removesuffix(".py").rstrip("/"): depth
    for depth, row in enumerate(_ROWS)
    for name in re.findall("`(.*?)`", row)
}


def imports(source):
    """The package's own top names that a file imports, other than for types alone."""

    def visit(node):
        if isinstance(node, ast.ImportFrom) and node.module == "hushgate":
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom | ast.Import):
            assert not getattr(node, "level", 0), f"{source} has a relative import"
            names = [node.module] if hasattr(node, "module") else [one.name for one in node.names]
            yield from (name.split(".")[1] for name in names if name.startswith("hushgate."))
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            for child in ast.iter_child_nodes(node):
                yield from visit(child)

    return set(visit(ast.parse(source.read_text())))


def test_python_imports_point_down():
    for source in (ROOT / PACKAGE).rglob("*.py"):
        part = source.relative_to(ROOT / PACKAGE).parts[0].removesuffix(".py")
        if not part.startswith("__"):
            depth = DEPTHS[PACKAGE + part]
            for name in imports(source) - {"_core", "__version__"}:
                assert DEPTHS[PACKAGE + name] >= depth, f"{source} imports {name}"


def test_crates_depend_only_on_those_below():
    for manifest in ROOT.glob("crates/*/Cargo.toml"):
        depth, text = DEPTHS[f"crates/{manifest.parent.name}"], manifest.read_text()
        used = re.findall(r"^hushgate-?([\w-]*)[ .]", text.partition("[dev-dep")[0], re.M)
        for name in used:
            assert DEPTHS[f"crates/{name or 'hushgate'}"] > depth, f"{manifest} uses {name}"


def test_the_table_lists_nothing_that_is_gone():
    assert [path for path in DEPTHS if not any(ROOT.glob(path + "*"))] == []


def test_no_source_file_outgrows_one_job():
    sources = [*(ROOT / PACKAGE).rglob("*.py"), *ROOT.glob("crates/*/src/**/*.rs")]
    assert [path for path in sources if path.read_text().count("\n") > LONGEST_FILE] == []
