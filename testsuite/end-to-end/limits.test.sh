# shellcheck shell=bash
# Input that is damaged, or passes the limits of docs/limits.md.

capped() { (ulimit -v $((512 * 1024)) -t 10 && exec "$ADVISOR" -o /dev/null "$@"); }

# expect_refusal REGEX ARGUMENT...
expect_refusal() {
  expect_status 1 capped "${@:2}"
  expect_lines stderr 1
  expect_match stderr "$1"
}

# repeat COUNT FORMAT: a %d in it counts up.
repeat() { awk -v count="$1" -v format="$2" 'BEGIN { while (at++ < count) printf format, at }'; }

record() { TIERWISE_SOURCE=none "$TIERWISE" record -- true 2>/dev/null; }

test_tiers_files_past_a_limit_are_refused() {
  expect_refusal 'limit of 16.0 MiB' --tiers /dev/zero
  expect_refusal 'over 64 tiers' --tiers <(repeat 50000 '[[tier]]\nname = "t%d"\nnodes = [0]\n')
  expect_refusal 'over 64 tiers' --tiers <(repeat 500000 't%d,1,1,1G,posix\n')
  expect_refusal ':1: the line passes the limit' --tiers <(repeat 5000000 ,,,)
  expect_refusal 'maximum nested value depth' --tiers <(printf 'a = ' && repeat 100000 '[')
  expect_refusal 'over 1000 dots' --tiers <(repeat 100000 a. && echo 'a = 1')
  expect_refusal 'over 1000000 of the marks' --tiers <(echo 'a = [' && repeat 4000000 '{},\n')
  # Just below that limit, in the costliest way.
  expect_refusal "unknown key 'a'" --tiers <(echo 'a = [' && repeat 1000 "{$(repeat 990 a.)a={}},\n" && echo ']')
}

# refuse_plan REGEX: standard input follows the first lines of a plan.
refuse_plan() {
  { echo 'version = 1' && cat; } >plan
  expect_refusal "$1" --refresh plan
}

site_with() { printf 'modules = [{name = "a"}]\n[[site]]\ntier = "slow"\n%s\n' "$1"; }

test_plans_past_a_limit_are_refused() {
  record
  { echo 'modules = [' && repeat 20000 '{name = "%d"},\n' && echo ']'; } | refuse_plan 'limit of 16384 modules'
  { printf 'modules = []\n[budget]\n' && repeat 200000 't%d = 1\n'; } | refuse_plan 'plan:68: .*limit of 64 tiers'
  { echo 'modules = []' && repeat 100001 '[[site]]\ntier = "slow"\nframes = ""\n'; } | refuse_plan 'limit of 100000 sites'
  site_with "frames = \"$(repeat 100000 '0:%d ')\"" | refuse_plan 'at most 32 frames'
  site_with "frames = '0:1'"$'\n'"order = '$(repeat 100000 '%d ')'" | refuse_plan 'limit of 256 ranges'
}

test_locations_and_samples_past_a_limit_are_refused() {
  record
  expect_refusal 'limit of 16.0 MiB' --locations /dev/zero
  expect_refusal ':100001: .*limit of 100000 locations' --locations <(repeat 500000 'a.c:%d @ posix\n')
  expect_refusal 'limit of 256 frames' --locations <(repeat 100000 'a.c:1 > ' && echo 'a.c:1 @ posix')
  expect_refusal 'not plain text' --samples /dev/zero
  expect_refusal ':1: the line passes the limit of 4.00 MiB' --samples <(tr '\0' x </dev/zero)
}

test_too_many_traces_are_refused() {
  mkdir traces
  # Links are much cheaper than files, and one file may have only so many.
  perl -e 'for (0 .. 100000) {
    my $file = "empty" . int($_ / 1000);
    -e $file or open(my $new, ">", $file);
    link $file, "traces/$_.trace" or die $! }'
  expect_refusal 'traces passes the limit of 100000 traces' traces
}

# chunk_ends TRACE
chunk_ends() {
  local at=20 size
  size=$(stat -c %s "$1")
  while ((at < size)); do
    ((at += 4 + $(od -An -tu4 -j $at -N 4 "$1")))
    echo $at
  done
}

test_a_chunk_that_unpacks_past_the_limit_ends_the_trace() {
  record
  truncate -s 600M zeros
  zstd -q -1 zeros
  {
    head -c "$(chunk_ends tierwise-trace/*.trace | sed -n 1p)" tierwise-trace/*.trace
    perl -e 'print pack "V", -s "zeros.zst"'
    cat zeros.zst
  } >bomb.trace
  expect_status 0 capped bomb.trace
  expect_match stdout 'bomb.trace is damaged'
}

# The advice, without the notes.
advice_on() {
  "$ADVISOR" --fast 50% --format csv -o /dev/null "$1" 2>notes || echo refused
}

# With DAMAGE_STEP=1 it tries every byte.
if [[ ${DAMAGE_STEP-} ]]; then export TIME_LIMIT=3600; fi
a_trace_gives_the_advice_of_its_sound_chunks_when() {
  require_samples
  compile lasting/arrays.c -g0
  "$TIERWISE" record -- ./arrays 1 3000000 >/dev/null 2>&1
  mv tierwise-trace/*.trace whole.trace
  local ends at end sound=0 expected=refused advice whole
  mapfile -t ends < <(chunk_ends whole.trace)
  whole=$(advice_on whole.trace)
  [[ $whole == *make_array* ]] || fail "no objects in: $whole"
  for end in "${ends[@]}"; do
    for ((at = sound; at < end; at += ${DAMAGE_STEP:-1 + (end - sound) * ${#ends[@]} / 50})); do
      if [[ $1 == cut ]]; then
        head -c $at whole.trace
      else
        perl -0777 -pe "vec(\$_, $at, 8) ^= 255" whole.trace
      fi >damaged.trace
      advice=$(advice_on damaged.trace)
      [[ $advice == "$expected" ]] || fail "at byte $at: $advice"$'\n'"and not: $expected"
      expect_match notes 'damaged.trace (is damaged|was cut short|is not a|has trace format|is a trace with a damaged)'
    done
    head -c "$end" whole.trace >sound.trace
    sound=$end expected=$(advice_on sound.trace)
  done
  expect_equal "$expected" "$whole"
}
for_each a_trace_gives_the_advice_of_its_sound_chunks_when cut flipped
