#!/bin/sh
# The last commit, taken by git URL and as a tarball, installs and works away from its source.
# shellcheck source=tests/packaging/lib.sh disable=SC2317
. "$(dirname "$0")/lib.sh"

if [ ! -e "$root/.git" ]; then
	skip "installing from a clone" "this is not a git checkout"
	finish
fi

# Unoptimised for speed, but with the debug information in which a folder's name could show.
export CFLAGS='-O0 -g'

a_clone_installs_under_a_prefix() {
	git clone -q "file://$root" clone &&
		make -s -C clone -j2 install PREFIX="$scratch/prefix" &&
		equals "$(git -C clone status --porcelain)" ""
}

the_tarball_installs_under_destdir() {
	make -s -C clone dist && mkdir "un packed" && tar -xzf clone/build/coretap-*.tar.gz -C "un packed" &&
		make -s -C "un packed"/coretap-* -j2 install DESTDIR="$scratch/staged" PREFIX=/usr &&
		equals "$(cd staged && find . -type f | sort | xargs)" \
			"./usr/bin/coretap ./usr/share/bash-completion/completions/coretap ./usr/share/man/man1/coretap.1"
}

the_tarball_makes_itself_again() {
	make -s -C "un packed"/coretap-* dist &&
		cmp clone/build/coretap-*.tar.gz "un packed"/coretap-*/build/coretap-*.tar.gz
}

both_replay_and_report_with_their_source_gone() {
	rm -r clone "un packed" && passes_ptest "$scratch/prefix/bin" 6 && passes_ptest "$scratch/staged/usr/bin" 6
}

check a_clone_installs_under_a_prefix
check the_tarball_installs_under_destdir
check "the two builds are identical" cmp prefix/bin/coretap staged/usr/bin/coretap
check the_tarball_makes_itself_again
check both_replay_and_report_with_their_source_gone
finish
