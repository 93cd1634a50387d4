# shellcheck shell=bash
# `tierwise bench` as a user meets it. Verdicts on time depend on an idle machine, so none is checked.

# Status 1 is a failed verdict.
bench() { "$@" >stdout 2>stderr || (($? == 1)) || fail "$(cat stderr)"; }

require_kernels() { [[ $(uname -m) == x86_64 ]] || skip "the kernels are x86-64 code"; }

test_the_timer_names_the_right_addresses_and_signals_arrive() {
  require_kernels
  require_samples
  bench "$TIERWISE" bench Addresses,time --source Timer --repeats 2 --threads 1 --format JSON
  expect_json stdout '.machine.cpus > 0 and [.studies[].name] == ["addresses", "time"]'
  expect_json stdout '[.studies[].measurements[] | select(.metric == "right object") | .mean > 50] == [true, true]'
  expect_json stdout 'any(.studies[].measurements[]; .metric == "signals, of samples" and .mean > 90)'
}

test_the_signal_source_is_rated_where_perf_is_forbidden_and_the_rest_say_why_not() {
  require_kernels
  compile placing/forbid.c
  mkdir temporary
  TMPDIR=temporary bench ./forbid perf "$TIERWISE" bench bias interval --repeats 2 --format csv
  expect_match stdout '^bias,"signal","four loads","blamed on a load",%,2,([5-9][0-9]|100)[.,]'
  expect_match stdout '^interval,"signal",.*,not run,"its period cannot be chosen'
  expect_match stdout '^,"timer",.*,not run,"cannot use perf_event_open'
  expect_no_match stdout '^bias,"timer"'
  expect_equal "$(ls -A temporary)" ""
}

test_a_run_that_can_measure_nothing_fails() {
  compile placing/forbid.c
  expect_status 1 ./forbid perf "$TIERWISE" bench accuracy --source timer
  expect_match stdout 'timer +not run: '
  expect_match stderr 'nothing could be measured'
}

test_it_keeps_to_its_cpus_and_memory_and_writes_no_speeds_of_the_cache() {
  local cpu
  cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
  bench taskset --cpu-list "$cpu" "$TIERWISE" bench tiers --memory '4 MiB' --format json
  expect_json stdout '[.studies[0].measurements[] | select(.metric == "triad") | .setting] | unique == ["1 thread, 4.00 MiB"]'
  expect_equal "$(find . -name '*.toml')" ""

  "$TIERWISE" tiers >discovered 2>/dev/null || skip "this machine does not order its tiers"
  bench "$TIERWISE" bench tiers --memory 4M --threads 2 -o tiers.toml
  expect_match stdout 'too small to be sure of missing the caches'
  tail -n +2 tiers.toml | cmp - discovered
}

test_a_few_threads_do_not_speak_for_a_large_machine() {
  HWLOC_SYNTHETIC='numa:1 pu:1024' bench "$TIERWISE" bench tiers --memory 4M --threads 1 --format csv
  expect_match stdout '^tiers,.*,note,"dram: 1 thread cannot show what it gives to 1024 CPUs"'
}

test_no_file_of_the_users_is_lost() {
  echo 'my notes' >notes
  expect_status 2 "$TIERWISE" bench tiers -o notes
  expect_equal "$(<notes)" 'my notes'

  "$TIERWISE" tiers >tiers.toml 2>/dev/null || skip "this machine does not order its tiers"
  echo '# tuned by hand' >>tiers.toml
  cp tiers.toml mine
  for _ in 1 2; do bench "$TIERWISE" bench tiers --memory 4M --threads 1 -o tiers.toml; done
  cmp mine tiers.toml.old
  cmp tiers.toml tiers.toml.old2
}

test_an_interrupted_run_leaves_nothing_behind() {
  require_kernels
  mkdir temporary
  TMPDIR=temporary "$TIERWISE" bench --source signal -o tiers.toml >stdout 2>stderr &
  until [[ -s stderr ]]; do sleep 0.05; done
  kill $!
  local status=0
  wait $! || status=$?
  expect_equal "$status" 143
  expect_equal "$(find . -name tiers.toml -o -path "./temporary/*")" ""
}

refuses() {
  local words
  read -ra words <<<"$1"
  expect_status 2 "$TIERWISE" bench "${words[@]}"
  expect_lines stderr 1
  expect_lines stdout 0
}
for_each refuses speed '--source spe' '--repeats 1' '--threads 2x' '--memory lots' '--format xml' \
  --fast --memory '-o missing/tiers.toml' '-o .' 'bias -o tiers.toml'
