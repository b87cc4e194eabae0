# shellcheck shell=dash disable=SC2154 # lib.sh sets the variables
# The agent's clients on the same board: what they add to a result, and who may be one.

# instructions_of LABEL: in its windows, but for the suite's own shell. That is asleep meanwhile,
# and runs one instruction to go back to sleep whenever it has been held.
instructions_of() {
	grep "\"type\":\"window\",.*\"mark\":\"$1\"" stream.txt | sed 's/"threads".*//' |
		grep -o '"pid":[0-9]*,"comm":"[a-z]*","instructions":[0-9]*' | grep -v "\"pid\":$(cat shell)," |
		awk -F : '{ total += $NF } END { print total + 0 }'
}

has_nothing_of_coretap() {
	equals "$(grep -c 'coretap\|libuv\|libopencsd' stream.txt)" 0
}

write_suite() {
	cat >suite <<-EOF
		echo \$\$ >shell
		$coretap mark unix:marks bare -- bare
		$coretap mark unix:marks outer -- /bin/coretap mark unix:marks inner -- bare
		$coretap trigger unix:marks || true
	EOF
}

clients_add_nothing_to_a_test() {
	write_suite
	trace --lossless --listen unix:marks --tee tee.data -- sh suite
	is_complete
	has_nothing_of_coretap
	equals "$(instructions_of bare) $(instructions_of inner) $(instructions_of outer)" '2009 2009 0'
	replay tee.data
	has_nothing_of_coretap
	counts _start 4018
	# Alone, the same program runs as many, if its environment and addresses are the same.
	echo 0 >/proc/sys/kernel/randomize_va_space
	trace --lossless --listen unix:marks -- env -i "$coretap" mark unix:marks dynamic -- /bin/workload alpha=5
	marked=$(instructions_of dynamic)
	(exec env -i "$coretap" run --lossless -o stream.txt -- /bin/workload alpha=5 >table.txt)
	echo 2 >/proc/sys/kernel/randomize_va_space
	equals "$marked" "$(sum instructions)"
}

on_one_cpu_clients_add_nothing_to_a_test() {
	one_cpu
	clients_add_nothing_to_a_test
}

clients_are_left_out_of_a_sample_and_of_the_kernel() {
	write_suite
	trace --listen unix:marks -- sh suite
	has_nothing_of_coretap
}

only_root_may_use_roots_agent_on_loopback() {
	serve -a
	fails su nobody -c "$coretap mark 127.0.0.1:7878 evil" 2>refusal.txt
	contains refusal.txt 'serves only root and its own user'
	"$coretap" mark 127.0.0.1:7878 good
	stop
	equals "$(grep -c evil stream.txt)" 0
}

a_service_lets_go_after_its_last_client() {
	"$coretap" run --listen 127.0.0.1:7878 --wait >/dev/null 2>service.txt &
	worker=$!
	for _ in 1 2; do
		fails "$coretap" mark 127.0.0.1:7878 test -- "$coretap" run -- touch ran 2>busy.txt
		contains busy.txt "process $worker ($coretap run --listen 127.0.0.1:7878 --wait) has the"
		[ ! -e ran ]
		trace --lossless -C 0 -- taskset 1 bare
		equals "$status" 0
		counts _start 2009
	done
}

client_checks() {
	check_slow clients_add_nothing_to_a_test
	check only_root_may_use_roots_agent_on_loopback
	check a_service_lets_go_after_its_last_client
	check_slow on_one_cpu_clients_add_nothing_to_a_test
	check_slow on_one_cpu_clients_add_nothing_to_a_test --engine opencsd
	check_slow on_one_cpu_clients_add_nothing_to_a_test --trigger request
	check_once clients_are_left_out_of_a_sample_and_of_the_kernel -a
	check_slow clients_are_left_out_of_a_sample_and_of_the_kernel --all-user --all-kernel
}
