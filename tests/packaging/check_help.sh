#!/bin/bash
# The manual page and the completion have every command and option that --help has.
# shellcheck source=tests/packaging/lib.sh disable=SC2317
. "$(dirname "$0")/lib.sh"
# shellcheck source=ports/bash/coretap.bash
. "$root/ports/bash/coretap.bash"

manual=$root/docs/coretap.1

# offers WORD...: what completing the last word gives, one a line.
offers() {
	COMP_WORDS=("$CORETAP" "$@")
	COMP_CWORD=$#
	_coretap
	printf '%s\n' "${COMPREPLY[@]}" | sort
}

# documented COMMAND: the options in its section of the manual, and in those that it refers to.
documented() {
	awk -v command="$1" '
		/^\.S[hs] / { section = substr($0, 5) }
		NR == FNR { if (section == "coretap " command && $1 == ".Sx") shared[$2 " " $3]; next }
		section == "coretap " command || section == "Common options" || section in shared {
			for (i = 2; $1 == ".It" && i < NF; i++)
				if ($i == "Fl") print "-" $(i + 1)
		}' "$manual" "$manual" | sort -u
}

has_an_example() {
	"$CORETAP" "$1" --help | sed -n '/^Example/,$p' | grep "coretap $1"
}

is_documented() {
	[ -n "$(options "$1")" ] && diff <(options "$1" | sort) <(documented "$1")
}

is_completed() {
	offers "" | grep -x "$1" && diff <(options "$1" | sort) <(offers "$1" -)
}

the_manual_has_every_choice() {
	for command in $(commands); do
		"$CORETAP" "$command" --help | sed -nE 's/^ .{5}--[^ ]+ ([^ ]*\|[^ ]*).*/\1/p'
	done | tr '|' '\n' | sort -u >choices
	contains choices opencsd || return
	while read -r choice; do
		grep -qE "^\.(It .*)?Cm (.* )?$choice( |\$)" "$manual" || { echo "it lacks $choice" && return 1; }
	done <choices
}

values_are_completed_by_their_kind() {
	mkdir -p names/folder && touch "names/a file" &&
		equals "$(offers report --engine "" | xargs)" "auto opencsd" &&
		equals "$(offers report --engine = o)" opencsd &&
		equals "$(offers report --sysroot names/)" names/folder &&
		equals "$(offers replay -o names/a)" "names/a file" &&
		equals "$(offers replay --wait names/a)" "names/a file" &&
		equals "$(offers report --top "")" "" &&
		offers run -a -- uname | grep -x uname
}

the_version_names_the_libraries() {
	"$CORETAP" --version >out &&
		for library in OpenCSD libuv libdw json-c zlib ncurses; do grep -E "$library.* [0-9]+\.[0-9]+" out || return; done
}

for command in $(commands); do
	check "$command: --help has an example" has_an_example "$command"
	check "$command: the manual has the same options as --help" is_documented "$command"
	check "$command: completion has the same options as --help" is_completed "$command"
done
check the_manual_has_every_choice
check values_are_completed_by_their_kind
check the_version_names_the_libraries
finish
