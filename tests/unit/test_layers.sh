#!/bin/sh
# shellcheck disable=SC2317 # called through check
# Includes between the top folders run one way: ringbuf, decode, ports, agent.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

includes_nothing_from() {
	! grep -rnE --include='*.[ch]' "#include [\"<]($2)" "$root/$1"
}

check "ringbuf uses only libc" includes_nothing_from ringbuf 'decode/|ports/|agent/|tests/|uv|opencsd'
check "decode has no sockets" includes_nothing_from decode 'ports/|agent/|tests/|uv|sys/socket'
check "ports know nothing of the agent" includes_nothing_from ports 'agent/|tests/|uv'
check "the agent knows nothing of the tests" includes_nothing_from agent 'tests/'
finish
