# Counts of regions against a counter on every access, against Valgrind, and against arithmetic.
# REGIONS_SEEDS sets how many random programs there are.
# shellcheck source=testsuite/regions/words.sh
source "$ROOT/testsuite/regions/words.sh"

random_control_flow_counts_as_naively_at() {
  local seed
  for ((seed = 1; seed <= ${REGIONS_SEEDS:-2}; seed++)); do
    "$BUILD/testsuite/regions/random_program" "$((seed * 4 + ${1#O}))" >random.cpp
    expect_naive_counts "-$1" random.cpp
  done
}
for_each random_control_flow_counts_as_naively_at O0 O1 O2 O3

ways_out_count_as_naively_and_as_written_at() {
  expect_naive_counts "-$1" "$MARKED/ways_out.cpp"
  expect_bytes return 2 '4 * (1 + 1 + 1 + 2)' 0
  expect_bytes break 4 '4 * 4' 0
  expect_bytes only_return 1 4 0
  expect_bytes goto 1 4 0
  expect_bytes case 1 4 0
  expect_bytes throw 1 '4 * 2' 4
  expect_bytes caught_outside 1 4 4
  expect_bytes caught_inside 1 '4 * 3' 4
  expect_bytes longjmp 3 '4 * 3' 0
  expect_bytes recursion 5 '4 * 5' 0
  expect_bytes outer 1 '4 * (2 + 3)' 0
  expect_bytes inner 4 '4 * 4' 0
  expect_bytes exit 1 4 0
  expect_json regions.json 'all(.unfinished | not)'
}
for_each ways_out_count_as_naively_and_as_written_at O0 O2

loops_count_as_naively_at() { expect_naive_counts "-$1" "$MARKED/loops.c"; }
for_each loops_count_as_naively_at O0 O1 O2 O3

the_same_counts_come_from_counters_on() {
  expect_naive_counts -O2 -mllvm "-tierwise-counters=$1" "$MARKED/loops.c"
}
for_each the_same_counts_come_from_counters_on blocks tree

test_heap_bytes_are_within_a_percent_of_dhats() {
  command -v valgrind >/dev/null || skip "valgrind is not installed"
  instrument -O2 "$MARKED/heap_kernels.c"
  count ./app
  "$CLANG" -O2 "$MARKED/heap_kernels.c" -o plain
  valgrind -q --tool=dhat --dhat-out-file=dhat.json ./plain | cmp - output
  local read written
  read=$(jq '[.pps[].rb] | add' dhat.json)
  written=$(jq '[.pps[].wb] | add' dhat.json)
  echo "DHAT: $read and $written bytes; ours: $(jq -c '.all | [.bytes_read, .bytes_written]' regions.json)"
  expect_region all "[.bytes_read / $read, .bytes_written / $written] | all(. > 0.99 and . < 1.01)"
}

sized_accesses_count_by_their_real_size_with() {
  instrument -O2 "$1" "$MARKED/sizes.c"
  count ./app
  expect_bytes memcpy 1 1000 1000
  expect_bytes memmove 1 999 999
  expect_bytes memset 1 0 1000
  expect_bytes atomics 1 '2 + 8' '2 + 8 + 4'
  expect_bytes by_value 1 800 0
  expect_region stack '.bytes_read == 400 and .stack_bytes_read >= 400'
}
for_each sized_accesses_count_by_their_real_size_with -fbuiltin -fno-builtin -D_FORTIFY_SOURCE=2

test_a_pointer_from_memory_is_known_to_lead_to_the_stack_on_request() {
  instrument -O2 -mllvm -tierwise-exact-stack "$MARKED/sizes.c"
  count ./app
  expect_region hidden '.bytes_read == 0 and .stack_bytes_read == 8 + 4'
}

test_masked_and_gathered_accesses_count_their_live_lanes() {
  grep -qw avx2 /proc/cpuinfo || skip "this CPU has no AVX2"
  instrument -O2 -march=skylake "$MARKED/masks.c" -S -emit-llvm -w
  expect_match app 'llvm\.masked\.store'
  expect_match app 'llvm\.masked\.gather'
  instrument -O2 -mavx2 -mtune=skylake "$MARKED/masks.c"
  count ./app
  expect_bytes masked 1 '4 * (1024 + 256)' '4 * 256'
  expect_bytes gathered 1 '4 * 2 * 1024' '4 * 1024'
  expect_bytes intrinsics 1 '32 + 3 * 4 + 3 * 4 + 2 * 4' '3 * 4'
}

test_the_mix_of_a_known_loop_is_known() {
  instrument -O1 "$MARKED/triad.c"
  count ./app 1
  expect_region triad '.loads == 2000 and .stores == 1000 and .floating_point == 1000'
  expect_region triad '.integer == 2000 and (.control_flow - 1000 | . >= 0 and . < 5)'
}

test_loops_are_vectorised_as_without_us() {
  instrument -O3 -Rpass=loop-vectorize "$MARKED/heap_kernels.c" 2>ours
  "$CLANG" -O3 -Rpass=loop-vectorize "$MARKED/heap_kernels.c" 2>plain
  expect_match plain 'vectorized loop'
  diff ours plain
}
