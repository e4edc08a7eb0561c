"""Runs the manual's examples, and follows its links.

A block whose first line is `# NAME.py`, or that stands under "`NAME.ext`:", is a file. A `console`
block is run, and its output compared. A `pycon` block is a doctest.
"""

import doctest
import re
import shlex
import shutil

import pytest

import tables
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
WITH_EXAMPLES = [page for page in PAGES if re.search("```(console|pycon)", page.read_text())]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples(page, cli, on_threads, monkeypatch):
    shutil.copytree(ROOT / "examples", cli.folder / "examples")
    monkeypatch.chdir(cli.folder)
    monkeypatch.syspath_prepend(cli.folder)
    names = {"__name__": "__main__"}
    blocks = re.findall(r"^(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)^```", page.read_text(), re.S | re.M)
    for name, language, block in blocks:
        if name:
            cli.write(name, block)
        elif file := re.fullmatch(r"# (\w+\.py)\n(.*)", block, re.S):
            cli.write(*file.groups())
        elif language == "console":
            for command, output in re.findall(r"\$ hushgate (.*)\n((?:[^$].*\n)*)", block):
                if page.parent.name == "apps":
                    # Starting their parties' processes would take most of the time.
                    assert on_threads(*shlex.split(command)).stdout == output
                else:
                    done = cli(*shlex.split(command))
                    assert (done.code, done.out) == (0, output), done.err
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, None, None)
            assert doctest.DocTestRunner().run(test, clear_globs=False).failed == 0
            names = test.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        text = "" if target.is_dir() else target.read_text()
        titles = re.findall("^#+ (.*)", text, re.M)
        headings = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
        assert not anchor or anchor in headings


def test_the_papers_page_has_the_figures_that_it_links_to():
    page = ROOT / "docs/papers.md"
    figures = re.findall(r"\| \[(\d[^]]*)\]\(([^)#]*)", page.read_text())
    assert len(figures) > 15
    for figure, path in figures:
        assert re.search(rf"(?<![\d.]){re.escape(figure)}(?!\d)", (page.parent / path).read_text())


def test_the_readme_shows_the_demo_program():
    assert (ROOT / "examples/salaries.py").read_text().split('"""\n\n')[1] in PAGES[0].read_text()


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.name)
def test_generated_tables_are_current(page):
    assert page.read_text() == tables.updated(page), "run tests/tables.py"
