#!/usr/bin/env python3
"""The stream as its clients see it: well-behaved, slow, absent and rude ones."""
import json
import socket
import subprocess
import threading

from harness import CORETAP, PATIENCE, Agent, Client, report, run, run_tests

SMALL = ("--memory", "2M")


def test_a_silent_client_gets_numbered_summaries_that_add_up(capture):
    agent = Agent(capture, "--wait")
    client = Client(agent)
    assert client.until("hello")["protocol"] == 1
    agent.feed(3)
    assert agent.finish() == 0
    end = client.until("end")
    windows = client.of("window")
    assert [window["number"] for window in windows] == [1, 2, 3]
    assert client.total() == end["instructions"] == 3 * capture.instructions
    assert not client.of("detail")
    for window in windows:
        assert window["functions"][0]["name"] == "checksum" and window["paths"] and window["calls"]
        for name, weight in ("functions", "instructions"), ("calls", "self"):
            listed = sum(row[weight] for row in window[name])
            assert listed + window["other_" + name] == window["instructions"]


def test_windows_that_close_before_a_client_has_chosen_are_not_lost(capture):
    agent = Agent(capture)
    client = Client(agent)
    client.until("hello")
    agent.feed(3)
    agent.finish()
    assert client.until("end")["instructions"] == client.total() == 3 * capture.instructions


def test_a_client_that_closes_its_own_direction_still_reads(capture):
    agent = Agent(capture, "--wait", address="127.0.0.1:0")
    client = Client(agent)
    client.socket.shutdown(socket.SHUT_WR)
    agent.feed(1)
    agent.finish()
    assert client.until("end")["instructions"] == client.total() == capture.instructions


def test_a_report_from_an_address_equals_one_from_the_capture(capture):
    agent = subprocess.Popen([CORETAP, "replay", capture.path, "--sysroot", capture.sysroot,
                              "--listen", "unix:socket", "--wait"],
                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    Agent.running.append(agent)
    direct = report(capture.path, "--sysroot", capture.sysroot, "--view", "all")
    assert report("unix:socket", "--view", "all") == direct
    assert agent.wait(PATIENCE) == 0


def test_a_hundred_clients_each_get_everything(capture):
    agent = Agent(capture, address="127.0.0.1:0")
    clients = [Client(agent, "detail\n" if n % 4 == 0 else "summary\n") for n in range(100)]
    for client in clients:
        client.settle()
    agent.feed(2)
    agent.process.stdin.close()
    for client in clients:
        client.until("end")
        assert client.total() == 2 * capture.instructions and not client.of("missed")
    assert agent.finish() == 0


def test_a_stalled_client_holds_nobody_up_and_learns_what_it_missed(capture):
    laps = 300
    agent = Agent(capture, *SMALL)
    stalled, brisk = Client(agent, "summary\n").settle(), Client(agent, "lossless\n").settle()
    Client(agent, "detail\n").settle().close()
    feeder = threading.Thread(target=agent.feed, args=(laps,))
    feeder.start()
    brisk.until("window", number=laps - 1)
    feeder.join()
    assert not brisk.of("missed")
    agent.process.stdin.close()
    stalled.until("end")
    assert stalled.of("missed") and stalled.total() == laps * capture.instructions
    covered = []
    for message in stalled.of("window", "missed"):
        first = message.get("first", message.get("number"))
        covered += range(first, message.get("last", first) + 1)
    assert covered == list(range(1, laps + 1))


def test_a_client_that_never_reads_cannot_keep_the_agent_from_ending(capture):
    agent = Agent(capture, *SMALL)
    client = Client(agent, "detail\n").settle()
    agent.feed(100)
    assert agent.finish() == 0
    client.close()


def test_a_client_resumes_from_the_history(capture):
    agent = Agent(capture)
    witness = Client(agent, "summary\n").settle()
    agent.feed(5)
    witness.until("window", number=4)
    late = Client(agent, "resume 2\n").settle()
    agent.finish()
    late.until("end")
    assert [window["number"] for window in late.of("window")] == [2, 3, 4, 5]


def test_a_client_that_resumes_too_late_is_told_which_windows_are_gone(capture):
    agent = Agent(capture, *SMALL)
    witness = Client(agent, "summary\n").settle()
    agent.feed(40)
    witness.until("window", number=39)
    late = Client(agent, "resume 1\n")
    missed = late.until("missed")
    assert missed["first"] == 1 and late.until("window")["number"] == missed["last"] + 1
    assert missed["instructions"] == missed["last"] * capture.instructions


def test_clients_beyond_the_limit_are_refused_with_a_reason(capture):
    agent = Agent(capture, "--max-clients", 2)
    served = [Client(agent).settle(), Client(agent).settle()]
    assert "--max-clients" in Client(agent).until("error")["message"]
    agent.feed(1)
    agent.finish()
    assert all(client.until("end") for client in served)


def test_a_bad_command_is_explained_and_an_endless_one_ends_the_connection(capture):
    client = Client(Agent(capture), "open /etc/passwd\n")
    assert "unknown command" in client.until("error")["message"]
    client.say("RESUME x\r\n")
    assert "number" in client.until("error")["message"]
    client.say("x" * 512)
    assert "too long" in client.until("error")["message"]
    assert client.file.readline() == b""


def test_a_client_can_ask_for_periodic_samples(capture):
    agent = Agent(capture)
    client = Client(agent, "samples 10000\nsummary\n").settle()
    agent.feed(1)
    agent.finish()
    assert client.until("end")["instructions"] == capture.instructions
    samples = client.of("sample")
    assert capture.instructions // 10000 - 2 < len(samples) <= capture.instructions // 10000
    assert {sample["period"] for sample in samples} == {10000}
    assert any(sample["function"] == "checksum" for sample in samples)


def test_a_mark_closes_the_window_and_labels_what_follows(capture):
    agent = Agent(capture, "-o", "run.ctap")
    agent.feed(1)
    assert run("mark", agent.address, 'a "test"').returncode == 0
    agent.feed(2)
    agent.finish()
    marks = [(mark["label"], mark["instructions"]) for mark in report("run.ctap")["marks"]]
    assert marks == [('a "test"', 2 * capture.instructions)]


def test_the_agent_dials_a_host_until_it_answers(capture):
    agent = Agent(capture, "--connect", "unix:host", "--wait")
    with socket.socket(socket.AF_UNIX) as host:
        host.settimeout(PATIENCE)
        host.bind("host")
        host.listen()
        connection = host.accept()[0]
    agent.feed(1)
    agent.finish()
    with connection:
        messages = [json.loads(line) for line in connection.makefile("rb")]
    assert messages[0]["type"] == "hello" and messages[-1]["instructions"] == capture.instructions


def test_the_stream_on_standard_output_is_a_recording(capture):
    done = run("replay", capture.path, "--sysroot", capture.sysroot, "-o", "-")
    assert done.returncode == 0 and "checksum" in done.stderr
    piped = run("report", "-", "--format", "json", input=done.stdout.replace("\n", "\r\n"))
    assert json.loads(piped.stdout)["instructions"] == capture.instructions


run_tests(globals())
