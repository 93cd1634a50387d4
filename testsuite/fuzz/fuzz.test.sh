# shellcheck shell=bash
# Short, seeded runs of the fuzzer, and the rings under ThreadSanitizer.

# sanitised NAME ARGUMENT...
sanitised() {
  local program=$BUILD/testsuite/fuzz/$1
  [[ -x $program ]] || skip "this needs x86-64, clang-19 and libclang-rt-19-dev"
  # The search for leaks needs ptrace, which containers may forbid.
  ASAN_OPTIONS=detect_leaks=0 TMPDIR=$PWD "$program" "${@:2}" 2>log || fail "$(tail -n 70 log)"
}

declare -A runs=([plan]=3000 [tiers]=5000 [locations]=3000 [perf]=100 [chunks]=1000 [records]=300
  [instructions]=500 [client]=500)

nothing_is_found_in() {
  local seeds=$ROOT/testsuite/fuzz/seeds/$1
  mkdir corpus
  if [[ -d $seeds ]]; then cp "$seeds"/* corpus; fi
  sanitised fuzz --target="$1" -seed=1 -print_funcs=0 -runs="${runs[$1]}" -max_len=2048 -len_control=0 corpus
  expect_match log 'DONE +cov: [0-9]{3}'
}
for_each nothing_is_found_in "${!runs[@]}"

test_the_rings_have_no_race() {
  sanitised rings 200000 >counts
  expect_match counts '^[1-9][0-9]* taken, [1-9][0-9]* lost'
}
