"""A user's test suite, which drives the board through its console as labgrid would. See run.py."""
import os
from pathlib import Path
from typing import Iterator

import pexpect
import pytest

BOOT = Path(__file__).resolve().parent.parent / "boot.sh"
AGENT = "coretap run --lossless --listen default -o $OUT/run.ctap"
RUNNER = "echo ready $?; while read -r command; do $command; echo status $?; done"


@pytest.fixture(scope="session")
def board() -> Iterator[pexpect.spawn]:
    """The console of a traced shell on a board that has $LAB/ledger. It leaves $LAB/run.ctap."""
    lab = os.environ["LAB"]
    arguments = [os.environ["KERNEL"], lab, "", f"{lab}/ledger"]
    console = pexpect.spawn(str(BOOT), arguments, timeout=600)
    with console, open(f"{lab}/console.txt", "wb") as console.logfile_read:
        console.expect("board# ")
        console.sendline(f"{AGENT} -- sh -c '{RUNNER}'; exit")
        console.expect("ready 0")
        yield console
        console.sendline("exit")
        console.expect(pexpect.EOF)


def ledger(board: pexpect.spawn, job: str) -> int:
    board.sendline(f"./ledger {job}")
    board.expect(r"(\d+)\s+status 0")
    return int(board.match[1])


def test_sort(board: pexpect.spawn) -> None:
    assert ledger(board, "sort") == 3 * 399


def test_report(board: pexpect.spawn) -> None:
    assert ledger(board, "report") == 5 * sum(range(400))


def test_checksum(board: pexpect.spawn) -> None:
    assert ledger(board, "checksum") != 0
