#!/bin/sh
# The HTML report in Chromium.
# shellcheck source=tests/host/fixtures.sh disable=SC2317
. "$(dirname "$0")/../host/fixtures.sh"

# browse ARGUMENT...: leaves in `seen` what drive_page.js saw. The browser gets no network.
browse() {
	"$CORETAP" report --format html -o page.html "$@" &&
		{ echo "<script>" && cat "$root/tests/consumers/drive_page.js" && echo "</script>"; } >>page.html &&
		HOME=$scratch chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
			--no-proxy-server --host-resolver-rules="MAP * ~NOTFOUND" --window-size=1280,900 \
			--enable-logging=stderr --dump-dom "file://$scratch/page.html" >dom 2>log &&
		lacks log CONSOLE && sed -n 's/^SEEN //p' dom | base64 -d >seen && test -s seen
}

saw() {
	jq -e "$1" seen || { cat seen && return 1; }
}

the_page_loads_without_an_error() {
	record_story story && browse story/run.ctap --sysroot story/host &&
		equals "$(jq -r '.totals[0]' seen | tr -d ,)" "$(report_field .instructions story/run.ctap)"
}

the_flame_graph_zooms_and_searches() {
	share="$(instructions_in checksum story/run.ctap --sysroot story/host) / $(report_field .instructions story/run.ctap)"
	saw "(.width - $share | fabs) < 0.005 and .zoomed == {width: 1, hasOthers: false} and
		.widthAfter == .width and .found == [\"insert\"]"
}

hot_paths_show_their_source() {
	saw "any(.source[]; . == \"job.c:$(line_of mixes)\") and any(.source[]; contains(\"/* mixes */\")) and
		any(.source[]; endswith(\"inlined mix\"))"
}

the_timeline_has_the_marks() {
	saw '.marks == ["sort", "checksum"] and .lossyBars == 0 and .loss == ["No loss."]'
}

loss_is_listed_and_placed() {
	jq -c 'if .type == "window" and .mark == "sort" then .loss = {overflows: 3} else . end | del(.crc)' \
		story/run.ctap >lossy.ctap && browse lossy.ctap &&
		saw '.lossyBars == 1 and .loss == ["3", "overflows inside a tracer"]'
}

hostile_names_stay_text() {
	record_hostile hostile.ctap && browse hostile.ctap &&
		saw '.injected == 0 and .title == "coretap: hostile.ctap" and
			any(.functions[]; startswith("</script><img")) and (.marks[0] | startswith("<!--<script>"))'
}

check the_page_loads_without_an_error
check the_flame_graph_zooms_and_searches
check hot_paths_show_their_source
check the_timeline_has_the_marks
check loss_is_listed_and_placed
check hostile_names_stay_text
finish
