#!/usr/bin/env python3
"""No client can keep the agent busy, or keep another client out."""
import socket
import threading
import time
from pathlib import Path

from harness import Agent, Client, run, run_tests


def flood(agent, command, seconds):
    """Sends it as fast as the agent takes it. Returns what came back, and the time taken."""
    client, began, received = Client(agent, "detail\n"), time.monotonic(), []

    def send():
        try:
            while True:
                client.say(command)
        except OSError:
            pass

    threading.Thread(target=send, daemon=True).start()
    client.socket.settimeout(0.1)
    while time.monotonic() < began + seconds:
        try:
            received.append(client.socket.recv(1 << 20))
        except socket.timeout:
            pass
    client.socket.shutdown(socket.SHUT_RDWR)
    return b"".join(received), time.monotonic() - began


def test_repeated_resumes_get_a_bounded_share_of_the_history(capture):
    agent = Agent(capture)
    watcher = Client(agent, "detail\n").settle()
    agent.feed(100)
    watcher.until("window", number=98)
    received, seconds = flood(agent, "resume 1\n", 1.5)
    assert 1 << 20 < len(received) < (20 + 4.2 * seconds) * (1 << 20)
    assert run("mark", agent.address, "still-served").returncode == 0


def test_repeated_marks_close_a_bounded_number_of_windows(capture):
    agent = Agent(capture)
    received, seconds = flood(agent, "mark again\n", 1.5)
    assert 0 < received.count(b'"type":"mark"') <= 202 + 50 * seconds


def test_clients_that_have_gone_give_up_their_slots(capture):
    for address in "unix:socket", "127.0.0.1:0":
        agent = Agent(capture, "--max-clients", 2, address=address)
        for _ in range(6):
            Client(agent, "summary\n").settle().close()
        assert run("mark", agent.address, "let-in").returncode == 0


def test_clients_without_the_token_do_not_lock_out_one_with_it(capture):
    Path("token").write_text("open-sesame\n")
    agent = Agent(capture, "--token-file", "token", address="127.0.0.1:0")
    member = Client(agent, "auth open-sesame\nsummary\n").settle()
    strangers = [Client(agent) for _ in range(200)]
    strangers[-1].until("hello")
    assert run("mark", agent.address, "let-in", "--token-file", "token").returncode == 0
    member.until("mark", label="let-in")


def test_the_stream_says_whose_it_is_and_when(capture):
    agent = Agent(capture, "--label", "rack=7", "--label", 'build=a "b"')
    client = Client(agent, "summary\n")
    hello = client.until("hello")
    assert hello["labels"] == {"rack": "7", "build": 'a "b"'}
    assert hello["host"] == socket.gethostname()
    agent.feed(2)
    assert hello["time_ms"] <= client.until("window")["time_ms"] <= time.time() * 1000
    for label in "7up=yes", "plain", "long=" + "x" * 900:
        assert "label" in run("replay", capture.path, "--label", label).stderr


run_tests(globals())
