#!/usr/bin/env python3
"""`coretap mark -- COMMAND`: nested, killed, and unseen by its command."""
import os
import signal
import socket
import subprocess

from harness import CORETAP, PATIENCE, Agent, Client, report, run, run_tests

PASSED_ON = signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1


def hold(agent, label):
    """Returns a client whose command runs until its input is closed."""
    process = subprocess.Popen(
        [CORETAP, "mark", agent.address, label, "--", "sh", "-c", "echo; exec cat"],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
        preexec_fn=lambda: [signal.signal(number, signal.SIG_DFL) for number in PASSED_ON])
    assert process.stdout.readline() == b"\n"
    return process


def release(process):
    process.stdin.close()
    assert process.wait(PATIENCE) == 0


def laps_by_label(agent):
    agent.finish()
    return {mark["label"]: mark["instructions"] / agent.capture.instructions
            for mark in report("run.ctap")["marks"] if mark["instructions"]}


def test_the_outer_mark_comes_back_after_an_inner_one(capture):
    agent = Agent(capture, "-o", "run.ctap")
    outer = hold(agent, "outer")
    agent.feed(1)
    inner = hold(agent, "inner")
    agent.feed(2)
    release(inner)
    agent.feed(4)
    assert run("mark", agent.address, "plain").returncode == 0
    agent.feed(3)
    assert run("mark", "--end", agent.address).returncode == 0
    agent.feed(2)
    assert run("mark", agent.address, "left open").returncode == 0
    agent.feed(1)
    release(outer)
    agent.feed(5)
    assert laps_by_label(agent) == {"outer": 7, "inner": 2, "plain": 3, "left open": 1}


def test_mark_returns_only_once_its_own_mark_is_in_force(capture):
    def answer(connection):
        connection.sendall(b'{"type":"hello"}\n{"type":"mark","window":2,"label":"same"}\n')
        connection.recv(100)
        connection.close()

    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind("socket")
        agent.listen()
        for arguments in ["--end", "unix:socket"], ["unix:socket", "same"]:
            client = subprocess.Popen([CORETAP, "mark", *arguments], stderr=subprocess.PIPE)
            answer(agent.accept()[0])
            assert b"stopped before" in client.communicate()[1] and client.returncode == 1


def test_marks_that_overlap_end_in_any_order(capture):
    agent = Agent(capture, "-o", "run.ctap")
    first, second = hold(agent, "first"), hold(agent, "second")
    release(first)
    agent.feed(2)
    release(second)
    agent.feed(1)
    assert laps_by_label(agent) == {"second": 2}


def test_a_mark_ends_when_its_client_is_killed(capture):
    agent = Agent(capture, "-o", "run.ctap", address="127.0.0.1:0")
    watcher = Client(agent, "summary\n").settle()
    doomed = hold(agent, "doomed")
    agent.feed(1)
    doomed.kill()
    watcher.until("mark", label="")
    agent.feed(2)
    doomed.stdin.close()
    assert laps_by_label(agent) == {"doomed": 1}


def test_a_signal_reaches_the_command_and_the_mark_is_ended(capture):
    agent = Agent(capture)
    watcher = Client(agent, "summary\n").settle()
    for number in PASSED_ON:
        process = hold(agent, "test")
        process.send_signal(number)
        assert process.wait(PATIENCE) == 128 + number
        watcher.until("mark", label="")


def test_the_command_inherits_ignored_and_blocked_signals_and_descriptors(capture):
    def set_up():
        for number in signal.SIGPIPE, signal.SIGINT, signal.SIGCHLD, signal.SIGUSR2:
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])

    agent = Agent(capture)
    kept, _ = os.pipe()
    options = {"preexec_fn": set_up, "pass_fds": [kept], "capture_output": True, "text": True}
    # From 32 up are the C library's own signals, which any thread, even a sanitizer's, takes over.
    masks = ["sed", "-En", "s/^Sig(Ign|Blk).*(.{7})$/\\2/p", "/proc/self/status"]
    for command in masks, ["ls", "/proc/self/fd"]:
        alone = subprocess.run(command, **options)
        marked = subprocess.run([CORETAP, "mark", agent.address, "test", "--", *command], **options)
        assert alone.stdout and (marked.returncode, marked.stdout) == (0, alone.stdout)


def test_the_last_window_of_a_test_has_its_commands_status(capture):
    agent = Agent(capture)
    watcher = Client(agent, "summary\n").settle()
    for script, status in ("true", 0), ("exit 3", 3), ("kill -SEGV $$", 139):
        assert run("mark", agent.address, script, "--", "sh", "-c", script).returncode == status
        assert watcher.until("window", mark=script)["test_command"] == {"status": status}


def test_a_holder_gets_only_its_answers(capture):
    agent = Agent(capture)
    holder = Client(agent, "hold test\n")
    assert "hold" in holder.until("hello")["features"]
    holder.until("marked")
    agent.feed(3)
    holder.say("detail\n")
    holder.until("error")
    holder.say("unmark\n")
    holder.until("marked")
    assert not holder.of("window", "mark", "detail")


run_tests(globals())
