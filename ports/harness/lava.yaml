# An example of a LAVA test definition. Each case is marked on the board's agent under its own name.
metadata:
  format: Lava-Test Test Definition 1.0
  name: marked-tests
  description: Runs each program in TESTS under a coretap mark.

params:
  CORETAP_ADDRESS: unix:/run/coretap/socket
  TESTS: ./tests

run:
  steps:
    - for test in "$TESTS"/*; do
    - name=$(basename "$test" | tr -s '[:blank:]' _)
    - lava-test-case "$name" --shell coretap mark "$CORETAP_ADDRESS" "$name" -- "$test"
    - done
