# shellcheck shell=bash
# Each source of samples, the way that `auto` chooses among them, and `tierwise doctor`.

HOT=$((8 << 20))
COLD=$((24 << 20))

# profile [OPTION...]: records two_arrays, and leaves the advice in the file `stdout`.
profile() {
  compile tracing/two_arrays.c
  expect_status 0 "$TIERWISE" record "$@" -- ./two_arrays
  expect_status 0 "$ADVISOR" --format json
}

require_no_hardware() {
  if compgen -G '/sys/bus/event_source/devices/cpu*' >/dev/null; then skip "this machine has a PMU"; fi
}

# whole_flow WRAPPER...: traces, advises and places under it, with a copy that any user can read.
whole_flow() {
  require_huge_pages
  local part
  home=$(mktemp -d /tmp/tierwise-flow-XXXXXX)
  trap 'rm -rf "$home"' EXIT
  for part in "$LIBTRACE" "$LIBPLACE" "$TIERWISED" "$ADVISOR" "$TIERWISE"; do
    install -D "$part" "$home/${part#"$BUILD"/}"
  done
  compile tracing/two_arrays.c -o "$home/two_arrays"
  chmod -R a+rX "$home"
  mkdir -m 777 "$home/work"
  local wrapped=("$@" env -C "$home/work" "$home/${TIERWISE#"$BUILD"/}")
  expect_status 0 "${wrapped[@]}" record -- ../two_arrays
  expect_status 0 "${wrapped[@]}" advise --fast 9M --format json
  mv stdout advice
  expect_json advice ".objects[0] | .max_size == $HOT and .share > 0.8 and .tier == \"fast\""
  expect_status 0 "${wrapped[@]}" run --stats stats -- ../two_arrays
  expect_equal "$(<stdout)" 'done'
  expect_match stderr ' fast +main \(two_arrays.c'
  expect_equal "$(grep -c '^tierwise:' stderr)" 1
  cat "$home"/work/stats/* >stats
  expect_json stats ".placed_bytes >= $HOT / 2"
}

test_the_whole_flow_works_for_an_unprivileged_user() {
  if ((EUID != 0)); then
    whole_flow env
  else
    local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    "${nobody[@]}" true || skip "cannot become another user"
    whole_flow "${nobody[@]}"
  fi
}

test_the_whole_flow_works_by_signal_where_perf_is_forbidden() {
  compile placing/forbid.c
  whole_flow ./forbid perf
  expect_json advice '.source == "signal" and any(.notes[]; test("perf_event_open"))'
}

test_page_faults_reach_the_advisor_with_their_addresses() {
  require_samples
  profile --event Page-Faults --period 8
  expect_json stdout '.source == "page-faults"'
  expect_json stdout ".objects[0] | .max_size == $COLD and (.share - 0.75 | fabs) < 0.05"
  expect_json stdout ".objects[1] | .max_size == $HOT and (.samples - 256 | fabs) < 16"
}

test_an_event_needs_no_period() {
  require_samples
  TIERWISE_EVENT=page-faults profile
  expect_json stdout ".objects[0] | .max_size == $COLD and (.share - 0.75 | fabs) < 0.1"
}

test_auto_drops_an_event_that_gives_no_addresses() {
  require_samples
  profile --event task-clock --period 100000
  expect_json stdout '.source == "timer" and any(.notes[]; test("task-clock gives no usable"))'
  expect_json stdout ".objects[0] | .max_size == $HOT and .share > 0.8"
}

test_an_event_that_had_no_effect_is_noted() {
  require_samples
  require_no_hardware
  profile --event latency
  expect_json stdout '.source == "timer" and any(.notes[]; test("had no effect"))'
}

# refuses REGEX VARIABLE=VALUE
refuses() {
  expect_status 0 env "$2" LD_PRELOAD="$LIBTRACE" echo ran
  expect_equal "$(<stdout)" ran
  expect_lines stderr 1
  expect_match stderr "$1"
}

test_a_wrong_event_or_period_costs_one_line() {
  refuses "no event 'guess'" TIERWISE_EVENT=guess
  local period
  for period in 0 -5 1.5 often 99999999999999999999; do
    refuses 'is no period' TIERWISE_PERIOD=$period
  done
}

test_absent_hardware_is_refused_when_named() {
  require_no_hardware
  refuses 'no Intel PEBS' TIERWISE_SOURCE=PEBS
  refuses 'no AMD IBS' TIERWISE_SOURCE=ibs
}

test_doctor_tries_each_source_and_leaves_nothing_behind() {
  require_samples
  mkdir temporary
  TMPDIR=$PWD/temporary "$TIERWISE" doctor >report || expect_match report '(nodes|hugepages) +no '
  expect_match report '^  timer +yes +[0-9]+ of [0-9]+ addresses'
  expect_match report '^  signal +yes '
  expect_match report '^  auto +yes +uses (pebs|ibs|timer)$'
  expect_match report '^  dram +yes '
  expect_equal "$(grep -Ec '^  (pebs|ibs|nodes|memkind|hugepages) +(yes|no .*; )' report)" 5
  rmdir temporary
}

test_doctor_gives_the_remedy_where_perf_is_forbidden() {
  compile placing/forbid.c
  ./forbid perf "$TIERWISE" doctor >report || expect_match report '(nodes|hugepages) +no '
  expect_match report '^  timer +no .*perf_event_paranoid'
  expect_match report '^  auto +yes +uses signal$'
}
