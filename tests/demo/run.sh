#!/bin/sh
# `make demo`: an agent replays a small capture into a socket, and a client shows the hot list.
set -eu

here=$(dirname "$0")
coretap=${CORETAP:-$here/../../build/coretap}
work=$(mktemp -d)
address=unix:$work/socket
agent=
trap '[ -z "$agent" ] || kill "$agent" 2>/dev/null; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

echo "This is simulated trace of tests/demo/demo.c; tests/demo/regenerate.sh makes it."
echo "agent:  coretap replay $here/demo.data --sysroot $here/sysroot --listen $address --wait"
"$coretap" replay "$here/demo.data" --sysroot "$here/sysroot" --listen "$address" --wait \
	>/dev/null 2>"$work/agent.log" &
agent=$!

tries=100
until [ -S "$work/socket" ]; do
	if ! kill -0 "$agent" 2>/dev/null || [ $((tries -= 1)) -eq 0 ]; then
		echo "the agent did not start listening:" | cat - "$work/agent.log" >&2
		exit 1
	fi
	sleep 0.1
done

echo "client: coretap report $address"
echo
"$coretap" report "$address"
wait "$agent" || { cat "$work/agent.log" >&2 && exit 1; }
agent=
