# shellcheck shell=bash disable=SC2034
# The vocabulary of shell tests. testsuite/run loads this file and then a *.test.sh, and calls one
# of its test_* functions, in a shell and an empty folder of its own. The first command that fails
# fails the test. As ever in bash, `! command` and the left side of `&&` do not count: use expect_*.
set -eEuo pipefail
shopt -s inherit_errexit

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
BUILD=$ROOT/build
PROGRAMS=$ROOT/testsuite/programs
LIBTRACE=$BUILD/preload/trace/libtrace.so
LIBPLACE=$BUILD/preload/place/libplace.so
TIERWISED=$BUILD/daemon/tierwised
ADVISOR=$BUILD/advisor/advisor
TIERWISE=$BUILD/src/cli/tierwise
DUMP_TRACE=$BUILD/testsuite/tools/dump_trace

# Seconds for each test. A file may export its own.
TIME_LIMIT=60
# A file whose tests need all CPUs, or compare samples with the clock, sets this to true.
ALONE=false

# skip REASON: ends a test that cannot run here.
skip() {
  echo "SKIP $TEST_NAME: $*" >&"$TEST_LOG"
  exit 0
}

# fail MESSAGE
fail() {
  echo "$*" >&"$TEST_LOG"
  return 1
}

# expect_status STATUS COMMAND...: leaves the command's output in the files `stdout` and `stderr`.
expect_status() {
  local status=0
  "${@:2}" >stdout 2>stderr || status=$?
  ((status == $1)) || fail "status $status, not $1, from: ${*:2}"$'\n'"$(tail -n 20 stdout stderr)"
}

# expect_equal ACTUAL EXPECTED
expect_equal() { [[ $1 == "$2" ]] || fail "got '$1', not '$2'"; }

# expect_match FILE REGEX: some line matches the extended regular expression.
expect_match() { grep -Eq -- "$2" "$1" || fail "no /$2/ in $1:"$'\n'"$(head -n 40 "$1")"; }

# expect_no_match FILE REGEX
expect_no_match() {
  local status=0
  grep -E -- "$2" "$1" >&"$TEST_LOG" || status=$?
  ((status == 1)) || fail "$1 should exist and not hold /$2/"
}

# expect_lines FILE COUNT
expect_lines() {
  [[ $(grep -c '' "$1") == "$2" ]] || fail "$1 should have $2 lines:"$'\n'"$(head -n 40 "$1")"
}

# expect_json FILE FILTER: the jq filter is true of the file.
expect_json() {
  { [[ -s $1 ]] && jq -e "$2" "$1" >/dev/null; } || fail "not ($2) in $1:"$'\n'"$(head -c 3000 "$1")"
}

# compile SOURCE [FLAG...]: builds a C, C++ or Fortran file, named absolutely or from
# testsuite/programs/, into ./NAME (or where `-o` says). A first line `// build: FLAGS` adds flags.
compile() {
  local source=$1 compiler flags
  [[ $source == /* ]] || source=$PROGRAMS/$source
  case $source in
    *.c) compiler=gcc ;;
    *.cpp) compiler=g++ ;;
    *.f90) compiler=gfortran ;;
    *) fail "no compiler for $source" ;;
  esac
  read -ra flags <<<"$(sed -n '1s/^[/!]* build://p' "$source")"
  "${CROSS_PREFIX-}$compiler" -O2 -g "$source" -o "$(basename "${source%.*}")" "${flags[@]}" "${@:2}"
}

# These ask the system, not Tierwise, so that a fault of ours never turns into a skip.
require_samples() {
  compile may_sample.c
  ./may_sample || skip "this system forbids perf_event_open"
}

require_perf() {
  perf record -q -N -e page-faults:u -o probe.data true >/dev/null 2>&1 || skip "perf cannot record here"
}

require_huge_pages() {
  grep -Eqs '\[(always|madvise)\]' /sys/kernel/mm/transparent_hugepage/enabled ||
    skip "this system has no transparent huge pages"
}

# for_each FUNCTION ARGUMENT...: at a file's top level, makes a test of FUNCTION with each argument.
for_each() {
  local argument
  for argument in "${@:2}"; do
    eval "test_$1_${argument//[^[:alnum:]]/_}() { $1 ${argument@Q}; }"
  done
}

# The rest serves testsuite/run.

# Prints "SECONDS ALONE FUNCTION" for each test.
list_tests() { compgen -A function test_ | sed "s/^/$TIME_LIMIT $ALONE /"; }

show_failed_command() {
  local depth
  for ((depth = 1; depth < ${#FUNCNAME[@]} - 1; depth++)); do
    echo "  at ${BASH_SOURCE[depth]#"$ROOT"/}:${BASH_LINENO[depth - 1]} (${FUNCNAME[depth]})"
  done
}

run_test() {
  TEST_NAME=$1
  # Messages must get out of a helper whose output the test redirects.
  exec {TEST_LOG}>&2
  trap '{ echo "failed: $BASH_COMMAND"; show_failed_command; } >&"$TEST_LOG"' ERR
  "$2"
}
