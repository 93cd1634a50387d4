# shellcheck shell=bash
# Plans that outlive an install path and a build, and FlexMalloc's locations.

# Plans for the hot arrays of 8 and 16 MiB and the static of 8, and not for those of 24 and 32.
plan_arrays() {
  require_samples
  require_huge_pages
  cp "$PROGRAMS/lasting/arrays.c" .
  compile "$PWD/arrays.c" "$@"
  "$TIERWISE" record -- ./arrays 8 3000000 >/dev/null 2>&1
  "$ADVISOR" --fast 33M >report
}

trace_briefly() { "$TIERWISE" record -- ./arrays 1 1 >/dev/null 2>&1; }

# expect_placed MEBIBYTES [PROGRAM]: the sizes of the sites that get fast memory, as a JSON list.
expect_placed() {
  rm -rf stats
  expect_status 0 env LD_PRELOAD="$LIBPLACE" TIERWISE_STATS=stats "${2:-./arrays}" 8 1
  expect_lines stderr 0
  expect_json stats/*.json "[.sites[] | select(.placed_bytes > 4 * 1048576) |
    .mean_size / 1048576 | round] | sort == $1"
}

line_of() { grep -n -- "$1" arrays.c | cut -d: -f1; }

test_a_plan_works_at_another_install_path() {
  plan_arrays
  mkdir 'opt dir'
  mv arrays 'opt dir/renamed'
  expect_placed '[8, 8, 16]' 'opt dir/renamed'
}

# The hot array's old line is now the cold one's.
refresh_follows_shifted_lines_with() {
  plan_arrays
  sed -i '1i // A new first line.' arrays.c
  sed -i 's/^double table/char before[12345] = {1}; &/' arrays.c
  compile "$PWD/arrays.c" "$1"
  expect_status 0 env LD_PRELOAD="$LIBPLACE" ./arrays 1 1
  expect_match stderr 'another build of arrays; .*advisor --refresh'

  trace_briefly
  expect_status 0 "$ADVISOR" --refresh tierwise.plan
  expect_no_match stdout 'no longer matches'
  expect_match tierwise.plan "^name = .*from main \(arrays.c:$(line_of 'const hot')\)"
  expect_placed '[8, 8, 16]'
}
for_each refresh_follows_shifted_lines_with -O2 -O0

test_refresh_follows_swapped_lines_and_changed_inlining_and_can_be_repeated() {
  plan_arrays
  sed -i '/const cold/{h;d};/const hot/G' arrays.c
  compile "$PWD/arrays.c"
  "$TIERWISE" advise --refresh tierwise.plan -- ./arrays 1 1 >/dev/null 2>&1
  expect_placed '[8, 8, 16]'

  sed -i 's/((noinline)) static/((always_inline)) static inline/' arrays.c
  compile "$PWD/arrays.c"
  trace_briefly
  expect_status 0 "$ADVISOR" --refresh tierwise.plan
  expect_placed '[8, 8, 16]'
}

test_refresh_works_without_the_sources() {
  plan_arrays
  sed -i '1i // A new first line.' arrays.c
  compile "$PWD/arrays.c" -O1
  rm arrays.c
  trace_briefly
  expect_status 0 "$ADVISOR" --refresh tierwise.plan
  expect_match stdout 'check: arrays.c was followed by its spacing'
  expect_match stdout 'check: .*only by their order'
  expect_placed '[8, 8, 16]'
}

test_refresh_replaces_the_plan_that_it_is_given_but_not_from_the_old_trace() {
  plan_arrays
  cp tierwise.plan app.plan
  cp tierwise.plan before.plan
  compile "$PWD/arrays.c" -O1
  expect_status 1 "$ADVISOR" --refresh app.plan
  expect_match stderr 'arrays has changed since it was traced.*record again'
  cmp before.plan app.plan

  trace_briefly
  expect_status 0 "$ADVISOR" --refresh app.plan
  cmp before.plan tierwise.plan
  TIERWISE_PLAN=app.plan expect_placed '[8, 8, 16]'
}

test_refresh_says_what_no_longer_matches_and_keeps_the_old_plan() {
  plan_arrays
  cp tierwise.plan before.plan
  sed -i 's/hot = make_array(words)/hot = cold/; /free(hot)/d; s/\btable\b/lookup/g' arrays.c
  echo earlier >tierwise.plan.old
  compile "$PWD/arrays.c"
  trace_briefly
  expect_status 0 "$ADVISOR" --refresh tierwise.plan
  expect_match stdout "no longer matches: .*arrays.c:$(line_of 'const hot').*fast"
  expect_match stdout 'no longer matches: table .*no variable'
  expect_placed '[16]'
  cmp before.plan tierwise.plan.old2
  expect_match tierwise.plan.old earlier

  "$TIERWISE" record -- true 2>/dev/null
  cp tierwise.plan before.plan
  expect_status 1 "$ADVISOR" --refresh tierwise.plan
  expect_match stderr 'nothing in tierwise.plan matches the trace of true'
  cmp before.plan tierwise.plan
}

# expect_exported MEBIBYTES COMMAND...: the blocks whose raw stacks the file `locations` lists.
expect_exported() {
  compile lasting/raw_stacks.c
  LD_PRELOAD=$PWD/raw_stacks "${@:2}" >/dev/null 2>stacks
  # As FlexMalloc does, cut each stack to the longest rule and compare it whole.
  expect_equal "$(awk '
    FILENAME == "locations" {
      if (sub(/ @ memkind\/hbwmalloc$/, "")) { listed[$0]; if (NF > depth) depth = NF }
      next
    }
    { stack = $2; for (at = 3; at <= NF && at <= depth + 1; at++) stack = stack " " $at }
    stack in listed { print $1 }' locations stacks | sort -n | xargs)" "$1"
}

a_c_program_is_exported_and_imported_with() {
  plan_arrays "$1"
  "$ADVISOR" --fast 33M --format flexmalloc -o /dev/null >locations 2>notes
  expect_match notes 'table .*left out'
  expect_exported '8 16' "$PWD/arrays" 8 1

  trace_briefly
  expect_status 0 "$ADVISOR" --locations locations --fast 25M
  expect_placed '[8, 16]'
}
for_each a_c_program_is_exported_and_imported_with -pie -no-pie

a_cpp_program_is_exported_with() {
  require_samples
  compile lasting/vectors.cpp "$1"
  "$TIERWISE" record -- ./vectors >/dev/null 2>&1
  "$ADVISOR" --fast 28M --format flexmalloc >locations 2>notes
  expect_match locations 'libstdc\+\+'
  expect_exported '8 9 10' "$PWD/vectors"
}
for_each a_cpp_program_is_exported_with -O2 -O0

test_what_leaves_the_default_memory_is_exported_with_its_allocator() {
  plan_arrays
  "$ADVISOR" --format flexmalloc >demoted 2>notes \
    --tiers <(printf 'NEAR,1,1,45M,posix\r\nFAR,4,9,512G,memkind/pmem\r\n')
  sed -n 's|memkind/pmem$|memkind/hbwmalloc|p' demoted >locations
  expect_no_match demoted posix
  expect_exported '24 32' "$PWD/arrays" 8 1
}

test_source_locations_convert_to_a_plan() {
  require_huge_pages
  cp "$PROGRAMS/lasting/arrays.c" .
  compile "$PWD/arrays.c"
  trace_briefly
  cat >locations <<LOCATIONS
/src/Arrays.c:$(line_of 'malloc(') > arrays.c:$(line_of 'const cold') > libc-start.c:342 @ memkind/hbwmalloc
Unresolved:0 > arrays.c:$(line_of 'const hot') > _NOT_Found:0 @ posix
gone.c:7 > arrays.c:$(line_of 'const pair') @ memkind/hbwmalloc
# Static table @ memkind/hbwmalloc
# Static table @ posix
Unresolved:0 @ posix
LOCATIONS
  expect_status 0 "$ADVISOR" --locations locations --fast 100M
  expect_match stdout '^Found 4 of the 6 locations of locations, as 3 sites'
  expect_match stdout 'an earlier line gives table to memkind/hbwmalloc, not posix'
  expect_match stdout 'left out: 1 location'
  expect_match stdout 'matches nothing in the trace: gone.c:7'
  expect_placed '[8, 24]'

  echo "arrays.c:$(line_of 'malloc(') @ memkind/pmem" >demoted
  expect_status 1 "$ADVISOR" --locations demoted
  expect_match stderr 'gives no budget; .*--fast'
}
