#!/bin/sh
# Which source files the page and annotate may quote.
# shellcheck source=tests/host/fixtures.sh disable=SC2317
. "$(dirname "$0")/fixtures.sh"
mkdir private work && cp "$job_source" private && job_source=$scratch/private/job.c &&
	build_job job && trace_job job checksum
sysroot=$scratch/job/host

# quote FOLDER OPTION...: runs both commands in FOLDER, and leaves their output and messages here.
quote() (
	cd "$1" && shift && set -- "$scratch/job/checksum.data" --sysroot "$sysroot" "$@" &&
		"$CORETAP" report "$@" --format html >"$scratch/page" 2>"$scratch/page.err" &&
		"$CORETAP" annotate "$@" --function checksum >"$scratch/code" 2>"$scratch/code.err"
)

is_shown() {
	quote "$@" && contains page "/* mixes */" && contains code "/* mixes */" &&
		lacks page "--source-dir" && lacks page.err "--source-dir" && lacks code.err "--source-dir"
}

is_left_out() {
	quote "$@" && lacks page "/* mixes */" && lacks code "/* mixes */" && contains code "job.c:" || return
	for file in page page.err code.err; do
		contains "$file" "left out: $job_source; allow a folder with --source-dir" || return
	done
}

a_file_elsewhere_is_left_out_and_named() {
	is_left_out work && mkdir priv && is_left_out priv && is_left_out work --source-dir ../priv
}

the_current_folder_and_each_source_dir_are_allowed() {
	is_shown private && is_shown . && is_shown private --source-dir ../work &&
		is_shown work --source-dir . --source-dir ../private
}

the_root_folder_is_allowed_only_by_name() {
	is_left_out / && is_shown work --source-dir / && mkdir -p debug/.build-id &&
		id=$(report_field '.images[0].build_id' job/checksum.data --sysroot "$sysroot") &&
		install -D "$sysroot/usr/bin/job" "debug/.build-id/${id%"${id#??}"}/${id#??}.debug" &&
		is_left_out work --sysroot / --debug-dir "$scratch/debug"
}

a_link_cannot_lead_out() {
	mkdir -p "$sysroot$scratch" && ln -s "$scratch/private" "$sysroot$scratch/private" &&
		is_left_out work && is_left_out work --source-dir "$sysroot" && rm "$sysroot$scratch/private"
}

hidden_files_are_allowed_only_by_name() {
	mv private .private && ln -s .private private && is_left_out . && is_shown . --source-dir .private
}

a_pipe_is_not_read() {
	rm "$job_source" && mkfifo "$job_source" && quote . --source-dir private && contains code "job.c:"
}

dots_cannot_lead_out() {
	mkdir secret && cp "$root/tests/host/job.c" secret && job_source=$scratch/work/../secret/job.c &&
		build_job job && trace_job job checksum && job_source=$scratch/secret/job.c && is_left_out work
}

check a_file_elsewhere_is_left_out_and_named
check the_current_folder_and_each_source_dir_are_allowed
check the_root_folder_is_allowed_only_by_name
check a_link_cannot_lead_out
check hidden_files_are_allowed_only_by_name
check a_pipe_is_not_read
check dots_cannot_lead_out
finish
