# Shares against the clock, in short runs. testsuite/bench/accuracy holds long ones to 3 points.

export ALONE=true

# compare SOURCE SECONDS FLAG...: leaves the comparison in `result`.
compare() {
  [[ $(uname -m) == x86_64 ]] || skip "only x86-64 code is decoded"
  [[ $1 != timer ]] || require_samples
  compile known_answers.c "${@:3}"
  TIERWISE_SOURCE=$1 LD_PRELOAD=$LIBTRACE ./known_answers "$2" >clock
  "$ADVISOR" --format json -o /dev/null 2>notes |
    jq --slurpfile times clock --from-file "$PROGRAMS/known_answers.jq" >result
}

# The tolerance is 2.5 reported errors, or five standard ones. The bound on the errors keeps it
# below the share of every phase but the smallest.
shares_follow_the_clock() {
  local words
  read -ra words <<<"$1"
  compare "${words[@]}"
  expect_json result ".source == \"${words[0]}\" and .free_rank_last and (.too_short | not)"
  expect_json result '.phases | length == 7 and all(.off <= 2.5 * .error and .error < 4)'
}
for_each shares_follow_the_clock 'timer 2 -O2' 'timer 2 -O3 -march=native' 'signal 5 -O2'

test_a_run_too_short_to_rank_says_so() {
  compare signal 0.05
  expect_json result .too_short
  expect_match notes 'too short|too few'
}
