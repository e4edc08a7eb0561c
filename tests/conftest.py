import inspect
import pickle
import signal

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from hushgate._cli.main import hushgate
from hushgate._local import pickling, supervisor
from hushgate._task import Outcome
from serving import site  # noqa: F401
from support import SHARED, Commands, run

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public test files are not beside the checkout")
    return SHARED


@pytest.fixture
def cli(tmp_path):
    commands = Commands(tmp_path)
    yield commands
    commands.end_all()


@pytest.fixture
def on_threads(tmp_path, monkeypatch):
    """Runs a command in this process, with `--local` parties on threads. It raises its errors."""

    def run_parties(tasks, options, insecure, progress):
        programs = [pickle.loads(pickling.dump_task(task, None))() for task in tasks]

        def play(s):
            return Outcome(s.party, programs[s.party](s), s.stats)

        return run(play, parties=len(tasks), protocol=options["protocol"] or "auto")

    def call(*arguments):
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path)
            patch.setattr(supervisor, "run_parties", run_parties)
            return CliRunner().invoke(
                hushgate, arguments, standalone_mode=False, catch_exceptions=False
            )

    return call


@pytest.fixture
def source(tmp_path):
    """Writes a design to a file."""

    def write(text, name="design.sv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def pytest_configure(config):
    config.addinivalue_line("markers", "conformance: runs on any protocol")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        test = getattr(getattr(item.function, "hypothesis", None), "inner_test", item.function)
        if "protocol" in inspect.signature(test).parameters:
            item.add_marker("conformance")
