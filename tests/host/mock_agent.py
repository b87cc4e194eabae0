"""Sends each FILE to one client in turn and hangs up. Prints what the clients sent.

usage: mock_agent.py SOCKET FILE...
"""
import socket
import sys
from pathlib import Path

socket.setdefaulttimeout(30)
with socket.socket(socket.AF_UNIX) as listener:
    listener.bind(sys.argv[1])
    listener.listen()
    for name in sys.argv[2:]:
        with listener.accept()[0] as client:
            hello, newline, rest = Path(name).read_bytes().partition(b"\n")
            client.sendall(hello + newline)
            print(client.recv(1024).decode(), end="", flush=True)
            if rest:
                client.sendall(rest)
