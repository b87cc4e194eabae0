"""A pytest plug-in that marks each test on a coretap agent. It serves labgrid's tests too.

    PYTHONPATH=/usr/share/coretap pytest -p pytest_coretap --coretap board:7878

Only the test's own body is marked, not its fixtures. A mark covers the whole agent, so tests that
run at the same time would be mixed up.
"""
import hashlib
import os
import subprocess
import warnings
from typing import Generator, List

import pytest

MAX_LABEL_BYTES = 200


def label_for(node_id: str) -> str:
    """The test's ID as a label. One that must be changed ends in a hash, to keep it unique."""
    label = "".join(c if c.isprintable() else "?" for c in node_id).strip()
    if label == node_id and len(label.encode()) <= MAX_LABEL_BYTES:
        return label
    ending = "~" + hashlib.sha256(node_id.encode(errors="replace")).hexdigest()[:12]
    return label.encode()[:MAX_LABEL_BYTES - len(ending)].decode(errors="ignore") + ending


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("coretap")
    group.addoption("--coretap", metavar="ADDRESS", default=os.environ.get("CORETAP_ADDRESS"),
                    help="mark each test on the agent at ADDRESS (default: $CORETAP_ADDRESS)")
    group.addoption("--coretap-token-file", metavar="FILE", type=os.path.abspath,
                    help="give the agent the token in FILE")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("coretap") and config.getoption("numprocesses", None):
        raise pytest.UsageError("--coretap cannot tell apart tests that run in parallel")


def mark(config: pytest.Config, options: List[str], labels: List[str]) -> str:
    """Returns what went wrong, or nothing."""
    token_file = config.getoption("coretap_token_file")
    command = [os.environ.get("CORETAP", "coretap"), "mark", *options,
               *(["--token-file", token_file] if token_file else []),
               "--", config.getoption("coretap"), *labels]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except OSError as error:
        return str(error)
    return done.stderr.strip() if done.returncode else ""


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """An agent that is out of reach fails no test; `coretap diff` shows the test as missing."""
    if not item.config.getoption("coretap"):
        yield
        return
    problem = mark(item.config, [], [label_for(item.nodeid)])
    yield
    problem = problem or mark(item.config, ["--end"], [])
    if problem:
        warnings.warn(pytest.PytestWarning(f"this test was not marked: {problem}"))
