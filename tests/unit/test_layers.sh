#!/bin/sh
# shellcheck disable=SC2317 # called through check
# Includes run one way between the top folders (ringbuf, decode, ports, agent), and between the
# folders and files within each of them, at every depth.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

includes_nothing_from() {
	! grep -rnE --include='*.[ch]' "#include [\"<]($2)" "$root/$1"
}

# Reads "FILE INCLUDED" lines. Prints the two siblings, each a folder or a module (a .c with its
# .h), at which the paths part.
siblings() {
	sed 's/\.[ch]\b//g' | awk '{
		a = split($1, from, "/"); b = split($2, to, "/"); shared = ""
		for (i = 1; i < a && i < b && from[i] == to[i]; i++) shared = shared from[i] "/"
		if ($1 != $2) print shared from[i] (i < a ? "/" : ""), shared to[i] (i < b ? "/" : "")
	}' | sort -u
}

includes() {
	cd "$root" && grep -rE --include='*.[ch]' '^#include "' "$@" | sed 's/:#include "/ /; s/".*//'
}

no_folders_or_files_include_each_other() {
	includes agent decode ports ringbuf | siblings | tsort >/dev/null
}

a_cycle_would_be_noticed() {
	! printf '%s\n' 'a/b/c/x.c a/b/d/y.h' 'a/b/d/z.c a/b/c/w.h' | siblings | tsort &&
		! printf '%s\n' 'a/x.c a/y.h' 'a/y.h a/z.h' 'a/z.c a/x.h' | siblings | tsort &&
		printf '%s\n' 'a/x.c a/x.h' 'a/x.h a/y.h' | siblings | tsort
}

only_the_engines_side_names_a_flow() {
	cd "$root" && ! grep -rnE --include='*.[ch]' 'struct flow(_set|_observer)?\b|"decode/flow/' \
		decode/stack decode/watch agent ports
}

# Beside the decoder's one header and its events and rows, others may use only what holds no state
# of a decoder's: base/, and the readers of instructions, ELF files, frames and packets.
the_decoder_is_closed() {
	open='decoder\.h|model/|base/|arch/|demux/deformatter\.h|(armv7|etm4)/packet\.h'
	open="$open|image/(code_sweep|demangle|elf_file|elf_symbols|function_search|mangled_name|search|symbols)\.h"
	open="$open|image/(elf_identity|embedded_symbols|symbol_names)\.h"
	! includes agent ports | grep ' decode/' | grep -Ev " decode/($open)"
}

only_commands_use_host_code() {
	! includes agent | grep -Ev '^agent/(cmd|host)/' | grep ' agent/host/'
}

features_are_selected_by_file() {
	! grep -rnE --include='*.[ch]' '^# *(if|elif).*CONFIG_' \
		"$root/agent" "$root/decode" "$root/ports" "$root/ringbuf"
}

the_decoder_names_no_option() {
	! grep -rnE --include='*.[ch]' '"[^"]*[ "]--[a-z]+[^"]*"' "$root/decode"
}

check "ringbuf uses only libc" includes_nothing_from ringbuf 'decode/|ports/|agent/|tests/|uv|opencsd'
check "decode has no sockets" includes_nothing_from decode 'ports/|agent/|tests/|uv|sys/socket'
check "ports know nothing of the agent" includes_nothing_from ports 'agent/|tests/|uv'
check "the agent knows nothing of the tests" includes_nothing_from agent 'tests/'
check no_folders_or_files_include_each_other
check a_cycle_would_be_noticed
check only_the_engines_side_names_a_flow
check the_decoder_is_closed
check only_commands_use_host_code
check features_are_selected_by_file
check the_decoder_names_no_option
finish
