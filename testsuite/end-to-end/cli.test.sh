# The tierwise command: what it passes on, and what it says when it cannot.

CHURN=$BUILD/testsuite/bench/churn

# A plan that is valid, and idle in every program.
write_idle_plan() { printf '%s\n' 'version = 1' 'modules = []' >tierwise.plan; }

wait_for_file() { until [[ -s $1 ]]; do sleep 0.01; done; }

# Prints the signal that ended the command, which a shell's status cannot tell from exit(128 + n).
killing_signal() { perl -e 'system @ARGV; print $? & 127' "$@"; }

keeps_streams_and_status() {
  write_idle_plan
  expect_status 7 "$TIERWISE" "$1" -- sh -c 'cat; echo problem >&2; exit 7' <<<input
  expect_equal "$(<stdout)" input
  expect_equal "$(head -n 1 stderr)" problem
}
for_each keeps_streams_and_status record advise run

keeps_death_by_signal() {
  write_idle_plan
  expect_equal "$(killing_signal "$TIERWISE" "$1" -- sh -c 'kill -SEGV $$')" 11
}
for_each keeps_death_by_signal record advise run

keeps_arguments_as_typed() {
  write_idle_plan
  local words=('[a,b]' '' --help -- run 'a b' -o)
  expect_status 0 "$TIERWISE" "$1" -- printf '<%s>' "${words[@]}"
  expect_equal "$(<stdout)" "$(printf '<%s>' "${words[@]}")"
  expect_status 0 "$TIERWISE" "$1" printf '<%s>' "${words[@]}"
  expect_equal "$(<stdout)" "$(printf '<%s>' "${words[@]}")"
}
for_each keeps_arguments_as_typed record run

keeps_ignored_and_blocked_signals() {
  write_idle_plan
  local with=(env --ignore-signal='HUP,CHLD' --block-signal=USR1)
  local show=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
  expect_status 0 "${with[@]}" "$TIERWISE" "$1" -- "${show[@]}"
  expect_equal "$(<stdout)" "$("${with[@]}" "${show[@]}")"
}
for_each keeps_ignored_and_blocked_signals record run

keeps_the_users_preload_behind_ours() {
  write_idle_plan
  LD_PRELOAD=libm.so.6 expect_status 0 "$TIERWISE" "$1" -- printenv LD_PRELOAD
  expect_match stdout '^/.*/lib(trace|place)\.so:libm\.so\.6$'
}
for_each keeps_the_users_preload_behind_ours record run

says_why_a_command_cannot_run() {
  write_idle_plan
  expect_status 127 "$TIERWISE" "$1" -- no-such-program
  expect_lines stderr 1
  expect_match stderr 'cannot run no-such-program: No such file'
  touch data
  expect_status 126 "$TIERWISE" "$1" -- ./data
  expect_lines stderr 1
}
for_each says_why_a_command_cannot_run record advise run

says_that_a_static_program_runs_without_us() {
  write_idle_plan
  echo 'int main(void) { return 3; }' >three.c
  for linking in -static -static-pie; do
    compile "$PWD/three.c" $linking
    PATH=$PWD:$PATH expect_status 3 "$TIERWISE" "$1" -- three
    expect_lines stderr 1
    expect_match stderr 'three is statically linked'
  done
}
for_each says_that_a_static_program_runs_without_us record advise run

test_bad_usage_gets_one_line() {
  for words in '' bogus record 'run --' 'record --bogus -- true' 'run --plan' 'tiers extra'; do
    # shellcheck disable=SC2086
    expect_status 2 "$TIERWISE" $words
    expect_lines stderr 1
    expect_match stderr 'see `tierwise .*--help'
  done
}

test_help_has_examples_and_version_has_a_number() {
  for subcommand in '' record advise run tiers; do
    expect_status 0 "$TIERWISE" $subcommand --help
    expect_match stdout "^  tierwise $subcommand"
  done
  expect_status 0 "$TIERWISE" --version
  expect_match stdout '^tierwise [0-9]+\.[0-9]+'
}

test_record_passes_on_a_request_to_terminate() {
  "$TIERWISE" record -- bash -c 'trap "exit 9" TERM; echo >ready; while :; do sleep 0.01; done' &
  wait_for_file ready
  kill -TERM $!
  expect_status 9 wait $!
}

run_passes_on() {
  write_idle_plan
  "$TIERWISE" run -- bash -c "trap 'exit 9' $1; echo >ready; while :; do sleep 0.01; done" &
  wait_for_file ready
  kill "-$1" $!
  expect_status 9 wait $!
}
for_each run_passes_on PWR URG RTMIN

test_record_takes_the_command_with_it_when_killed() {
  "$TIERWISE" record -- flock --no-fork lock sh -c 'echo >ready; exec sleep 100' &
  wait_for_file ready
  kill -KILL $!
  flock --timeout 20 lock true
}

test_record_keeps_the_status_when_nobody_reads_its_messages() {
  exec {unread}> >(:)
  wait $!
  "$TIERWISE" record -- true 2>&"$unread"
}

test_record_names_each_run_afresh_and_suggests_a_command_that_works() {
  export TIERWISE_RUN=old
  for attempt in first second; do
    "$TIERWISE" record -o "it's here" --source none -- \
      printenv TIERWISE_RUN TIERWISE_TRACE TIERWISE_SOURCE >$attempt 2>stderr
    expect_equal "$(tail -n 2 $attempt)" "$PWD/it's here"$'\nnone'
    expect_equal "$(find "it's here" -name "$(head -n 1 $attempt).*.trace" | wc -l)" 1
  done
  expect_status 1 cmp first second
  "$TIERWISE" record -o "it's here" -- "$CHURN" hot 1 2>suggestion
  PATH=$(dirname "$TIERWISE"):$PATH expect_status 0 eval "$(sed 's/.*next: //' suggestion)"
  expect_match stdout '^Run +churn'
}

test_record_runs_the_command_despite_an_unwritable_folder() {
  touch file
  expect_status 0 "$TIERWISE" record -o file/traces -- echo ran
  expect_equal "$(<stdout)" ran
  expect_lines stderr 1
}

test_record_as_pid_1_hides_the_daemon_from_the_command() {
  local container=(unshare --user --map-current-user --pid --fork --mount-proc)
  "${container[@]}" true || skip "this system forbids new PID namespaces"
  require_samples
  compile corpus/wait_for_any_child.c
  expect_status 0 "${container[@]}" "$TIERWISE" record -- ./wait_for_any_child
  expect_lines stderr 1
  expect_match stderr 'wrote 6 traces'
}

test_advise_reports_on_its_own_run_and_leaves_stdout_to_the_command() {
  require_samples
  # A newer run in the same folder must not be taken for ours.
  # shellcheck disable=SC2016
  expect_status 0 "$TIERWISE" advise --fast 17M -o my.plan -- \
    sh -c '"$0" hot 200; TIERWISE_RUN=newer /bin/echo result' "$CHURN"
  expect_equal "$(<stdout)" result
  expect_match stderr 'fast .*churn'
  expect_match my.plan churn
}

test_advise_hands_on_advisors_formats_and_failures() {
  expect_status 0 "$TIERWISE" advise --format json -- "$CHURN" hot 1
  expect_json stdout 'any(.objects[]; .max_size == 16 * 1024 * 1024)'
  echo junk >junk.trace
  expect_status 1 "$TIERWISE" advise junk.trace
  expect_status 1 "$TIERWISE" advise junk.trace -- true
  expect_status 7 "$TIERWISE" advise -o /proc/plan -- sh -c 'exit 7'
}

test_run_sets_variables_with_absolute_paths() {
  write_idle_plan
  "$TIERWISE" tiers >tiers.toml
  expect_status 0 "$TIERWISE" run --tiers tiers.toml --stats stats --backend nodes \
    --no-size-filter -- printenv TIERWISE_{PLAN,TIERS,STATS,BACKEND,SIZE_FILTER}
  expect_equal "$(<stdout)" "$(printf '%s\n' "$PWD"/{tierwise.plan,tiers.toml,stats} nodes off)"
}

test_run_without_a_plan_says_so_and_runs_the_command() {
  expect_status 0 "$TIERWISE" run -- echo ran
  expect_equal "$(<stdout)" ran
  expect_lines stderr 1
  expect_match stderr 'tierwise\.plan'
}

test_advise_checks_its_options_before_it_runs_the_command() {
  expect_status 2 "$TIERWISE" advise --fats 2G -- touch ran
  expect_status 1 "$TIERWISE" advise --fast 2X -- touch ran
  expect_status 1 "$TIERWISE" advise other.trace -- touch ran
  [[ ! -e ran ]]
}

test_advisor_skips_copies_and_its_own_trace_and_spares_programs() {
  compile corpus/calloc_zeroes_reused_memory.c -o app
  LD_PRELOAD=$LIBTRACE ./app
  cp tierwise-trace/*.trace tierwise-trace/copy.trace
  expect_status 0 env LD_PRELOAD="$LIBTRACE" "$ADVISOR" --format json
  expect_json stdout '.processes == 1 and any(.objects[]; .name | test("calloc_zeroes"))'
  expect_status 1 "$ADVISOR" -o app
  ./app
}
