#!/usr/bin/env python3
"""Who may connect, how the agent stops, and files as people save them."""
import json
import os
import resource
import signal
import socket
from pathlib import Path

from harness import DEMO, PATIENCE, Agent, Client, report, run, run_tests

TOKEN = "correct-horse"


def replay(capture, *options, **popen):
    return run("replay", capture.path, "--sysroot", capture.sysroot, *options, **popen)


def test_an_address_that_others_can_reach_needs_a_token(capture):
    done = replay(capture, "--listen", "0.0.0.0:0")
    assert done.returncode == 1 and "--token-file" in done.stderr and "listening" not in done.stderr


def test_a_unix_socket_is_for_its_owner_and_goes_with_the_agent(capture):
    agent = Agent(capture, preexec_fn=lambda: os.umask(0))
    assert os.stat("socket").st_mode & 0o777 == 0o600
    agent.finish()
    assert not os.path.exists("socket")


def test_a_stale_socket_is_replaced_but_not_one_in_use_nor_a_file(capture):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind("socket")
    agent = Agent(capture)
    assert "in use" in replay(capture, "--listen", "unix:socket").stderr
    Client(agent).until("hello")
    Path("notes").write_text("keep")
    assert replay(capture, "--listen", "unix:notes").returncode == 1
    assert Path("notes").read_text() == "keep"


def test_only_a_client_with_the_token_gets_or_changes_anything(capture):
    Path("token").write_text(TOKEN + "\n")
    agent = Agent(capture, "--token-file", "token", "-o", "run.ctap")
    for opening in "detail\n", "mark evil\n", f"auth {TOKEN[:-1]}\n", f"auth {TOKEN}x\n", "auth\n":
        intruder = Client(agent, opening)
        assert intruder.until("hello")["auth"] and "token" in intruder.until("error")["message"]
        assert intruder.file.readline() == b""
    silent, invited = Client(agent), Client(agent, f"auth {TOKEN}\nsummary\n").settle()
    assert "token" in run("mark", agent.address, "evil").stderr
    assert run("mark", agent.address, "good", "--token-file", "token").returncode == 0
    agent.feed(1)
    agent.finish()
    assert invited.until("end")["instructions"] == capture.instructions
    silent.until("error")
    assert not silent.of("window")
    assert [mark["label"] for mark in report("run.ctap")["marks"]] == ["good"]


def test_a_token_file_may_be_saved_any_way(capture):
    for content in (f"\ufeff{TOKEN}\r\n".encode(), f"# board 7\n\n  {TOKEN}  # new\n".encode(),
                    TOKEN.encode("utf-16")):
        Path("token").write_bytes(content)
        agent = Agent(capture, "--token-file", "token")
        Client(agent, f"auth {TOKEN}\nmark in\n").until("mark")
        agent.finish()
    for content, complaint in ("\n# none\n", "no token"), ("short", "token:1"), (
            f"{TOKEN}\n\n{TOKEN}\n", "token:3"):
        Path("token").write_text(content)
        assert complaint in replay(capture, "--token-file", "token").stderr


def test_a_configuration_file_may_be_saved_any_way(capture):
    os.symlink(capture.sysroot, "root")
    Path("config").write_text('\ufeff; saved on Windows\r\n[coretap]\r\n SysRoot = ".\\root" \r\n'
                              "Read_Size=4k # small\r\n\r\nTOP = 1\r\nno-auth\r\n", newline="")
    done = run("replay", capture.path, "--config", "config")
    assert done.returncode == 0 and "checksum" in done.stdout and "partition" not in done.stdout
    assert "partition" in run("replay", capture.path, "--top", 2, "--config", "config").stdout


def test_a_mistake_in_a_configuration_file_is_named_by_line(capture):
    for line, cause in (("memory = lots", "a size"), ("memroy = 8M", "memroy"), ("top", "a value"),
                        ("top: 3", "name = value"), ("[coretap", "closing")):
        Path("config").write_text(f"# first\n{line}\n")
        done = replay(capture, "--config", "config")
        assert done.returncode == 2 and "config:2" in done.stderr and cause in done.stderr


def test_a_signal_drains_and_leaves_a_whole_recording(capture):
    for number in signal.SIGINT, signal.SIGTERM:
        agent = Agent(capture, "-o", "run.ctap")
        client = Client(agent, "summary\n").settle()
        agent.feed(2)
        agent.process.send_signal(number)
        assert client.until("end")["instructions"] == client.total() == 2 * capture.instructions
        assert agent.process.wait(PATIENCE) == 0
        recorded = report("run.ctap")
        assert recorded["instructions"] == 2 * capture.instructions and not recorded["warnings"]


def test_a_full_disk_is_named_and_the_whole_windows_are_kept(capture):
    limit = 100_000
    Path("long.data").write_bytes(capture.prelude + b"".join(capture.lap() for _ in range(40)))
    done = run("replay", "long.data", "--sysroot", capture.sysroot, "-o", "run.ctap",
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert done.returncode == 1 and "cannot write run.ctap" in done.stderr
    lines = Path("run.ctap").read_text().splitlines()
    windows = json.loads(lines[-1])["number"]
    assert report("run.ctap")["instructions"] == windows * capture.instructions > 0
    assert "No space left" in replay(capture, "-o", "/dev/full").stderr


def test_a_run_that_fails_leaves_the_old_recording(capture):
    Path("run.ctap").write_text("precious")
    Path("bad.data").write_bytes(capture.prelude[:16])
    for arguments in ((capture.path, "--listen", "unix:no/such/folder"), ("bad.data",), ("absent",),
                      (capture.path, "--memory", "1K"), (capture.path,), ("run.ctap",)):
        assert run("replay", *arguments, "-o", "run.ctap").returncode != 0
        assert Path("run.ctap").read_text() == "precious"
    assert sorted(os.listdir()) == ["bad.data", "run.ctap"]


def test_json_is_printed_for_any_input_that_could_be_read(capture):
    Path("other.data").write_bytes(capture.prelude[:16])
    done = run("report", "other.data", "--format", "json")
    assert done.returncode == 1 and "no CoreSight trace" in done.stderr
    assert json.loads(done.stdout)["instructions"] == 0
    assert run("report", "absent.data", "--format", "json").stdout == ""


def test_a_recording_of_the_first_format_opens_whole(capture):
    profile = report(DEMO.parent / "release/0.1.0/demo.ctap", "--view", "all")
    assert profile["instructions"] == 1263816 and not any(profile["loss"].values())
    assert profile["functions"][0]["name"] == "checksum"
    assert profile["functions"][0]["instructions"] == 475236
    for name, weight in ("calls", "self"), ("paths", "instructions"), ("cpus", "instructions"):
        assert sum(row[weight] for row in profile[name]) == 1263816
    assert profile["edges"] and profile["loops"]


run_tests(globals())
