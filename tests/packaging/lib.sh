# shellcheck shell=sh
# For the packaging checks: tap.sh, and a make that owes nothing to the one that started them.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

unset MAKEFLAGS MFLAGS MAKELEVEL O CC CFLAGS CPPFLAGS LDFLAGS LDLIBS KCONFIG_CONFIG DESTDIR PREFIX
export WERROR=1

# build FOLDER ARGUMENT...: make in the source tree, unoptimised for speed, into $scratch/FOLDER.
build() {
	build_folder=$scratch/$1
	shift
	mkdir -p "$build_folder"
	[ -e "$build_folder/.config" ] || cp "$root/ports/kconfig/default.config" "$build_folder/.config"
	CFLAGS=-O0 make --no-print-directory -C "$root" -j2 O="$build_folder" "$@"
}

# refuses TEXT COMMAND...: the command fails, and says TEXT.
refuses() {
	refusal=$1
	shift
	if "$@" >refusal.txt 2>&1; then
		echo "this did not fail: $*"
		return 1
	fi
	contains refusal.txt "$refusal"
}

# passes_ptest FOLDER COUNT: with FOLDER's coretap, none of Yocto's tests fails and COUNT pass.
passes_ptest() {
	(cd "$root/tests/demo" && PATH="$1:$PATH" "$root/ports/yocto/recipes-devtools/coretap/files/run-ptest") >ptest.txt
	ptest_status=$?
	cat ptest.txt
	equals "$ptest_status $(grep -c ^PASS ptest.txt)" "0 $2"
}

# libraries PROGRAM: those that it names, apart from the C and C++ runtimes, on one line.
libraries() {
	readelf -d "$1" | sed -n 's/.*NEEDED.*\[\([^.]*\)\..*/\1/p' |
		grep -Evx 'ld-linux.*|lib(c|m|gcc_s|stdc\+\+)' | LC_ALL=C sort | xargs
}

commands() {
	"$CORETAP" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p'
}

# options COMMAND: every short and long option in its --help, one a line.
options() {
	"$CORETAP" "$1" --help | sed -nE 's/^  ((-.),|   ) (--[a-z0-9-]+).*/\2 \3/p' | xargs -n 1 printf '%s\n'
}
