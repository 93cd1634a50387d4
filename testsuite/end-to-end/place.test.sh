# shellcheck shell=bash
# libplace.so on this machine, with plans written as a user might.

# shellcheck source=testsuite/programs/placing/plan.sh
source "$PROGRAMS/placing/plan.sh"

# plan_for PROGRAM [MIN_SIZE]: gives all of its blocks a budget of 16 MiB, on one tier.
plan_for() {
  write_plan_for "$1" "${2:-4K}" 16M
  printf '[[tier]]\nname = "near"\nnodes = [0]\nbackend = "hugepages"\n' >tiers
  export TIERWISE_TIERS=$PWD/tiers MEMKIND_HBW_NODES=0
}

set_up() {
  compile placing/blocks.c
  plan_for blocks "$@"
}

placed() { expect_status 0 env LD_PRELOAD="$LIBPLACE" "$@"; }

needs() {
  if [[ $1 == hugepages ]]; then
    grep -qsE '\[(always|madvise)\]' /sys/kernel/mm/transparent_hugepage/enabled ||
      skip "transparent huge pages are disabled"
  else
    placed TIERWISE_BACKEND=nodes ./blocks 4
    if grep -q 'cannot bind' stderr; then skip "mbind is forbidden here"; fi
  fi
}

# declines REGEX [VARIABLE=VALUE...]
declines() {
  placed "${@:2}" ./blocks 8192
  expect_lines stderr 1
  expect_match stderr "^tierwise: .*$1.*; "
  expect_json stdout '.advised == 0 and .bound == 0'
}

test_exports_only_hooks_and_needs_only_the_C_library() {
  nm -D --defined-only "$LIBPLACE" >symbols
  expect_no_match symbols ' (_Z[^nd]|_Unwind|numa_|mbind)'
  readelf -d "$LIBPLACE" | grep NEEDED >needed
  expect_no_match needed 'lib(stdc|gcc|m\.|fmt|numa|hwloc|toml|memkind)'
}

test_bad_input_gets_one_line_and_the_program_runs_on() {
  set_up
  declines 'cannot open none.plan: No such file' TIERWISE_PLAN=none.plan
  declines 'cannot read \.' TIERWISE_PLAN=.
  declines 'blocks:1: ' TIERWISE_PLAN=blocks
  sed s/min_size/minsize/ tierwise.plan >typo.plan
  declines "typo.plan:10: unknown key 'minsize'" TIERWISE_PLAN=typo.plan
  sed 's/build_id = "/&00/' tierwise.plan >old.plan
  declines 'old.plan is for another build of blocks' TIERWISE_PLAN=old.plan
  sed 's/fast/hbm/I' tierwise.plan >hbm.plan
  declines "hbm.plan:6: .* the tier 'hbm', which this machine lacks" TIERWISE_PLAN=hbm.plan
  declines 'cannot open none' TIERWISE_TIERS=none
  declines 'TIERWISE_BACKEND: unknown back end' TIERWISE_BACKEND=gpu
  declines 'TIERWISE_PROCESSES' TIERWISE_PROCESSES=0
  declines 'TIERWISE_SIZE_FILTER' TIERWISE_SIZE_FILTER=maybe
}

test_a_plan_that_nobody_named_must_be_the_users_or_roots() {
  set_up
  needs hugepages
  mv tierwise.plan kept.plan
  mkfifo tierwise.plan
  declines 'tierwise.plan is not a regular file'
  mv kept.plan tierwise.plan
  { ((EUID == 0)) && chown 12345 tierwise.plan; } || skip "only root can give a file away"
  declines 'tierwise.plan belongs to another user'
  expect_status 0 "$TIERWISE" run -- ./blocks 8192
  expect_lines stderr 1
  expect_match stderr 'belongs to another user'
  placed TIERWISE_PLAN=tierwise.plan ./blocks 8192
  expect_json stdout '.advised >= 8192'
}

# The loader ignores LD_PRELOAD there, so the program is linked to the library.
a_set_gid_program_ignores_every_variable_of() {
  local library=$BUILD/preload/$1/lib$1.so
  compile placing/blocks.c -Wl,--no-as-needed,-rpath,"${library%/*}" "$library"
  plan_for blocks
  export TIERWISE_STATS=written TIERWISE_TRACE=written TIERWISE_SOURCE=none
  expect_status 0 ./blocks 8192
  [[ -e written || -s stderr ]]
  cp "$(type -P id)" id
  { chgrp 12345 blocks id && chmod g+s blocks id && [[ $(./id -g) == 12345 ]]; } 2>/dev/null ||
    skip "no set-gid program can be made here"
  TIERWISE_STATS=secret TIERWISE_TRACE=secret expect_status 0 ./blocks 8192
  expect_lines stderr 0
  expect_json stdout '.advised == 0'
  [[ ! -e secret && ! -e tierwise-trace ]]
}
for_each a_set_gid_program_ignores_every_variable_of place trace

test_what_the_machine_forbids_is_said_once() {
  set_up
  needs hugepages
  needs nodes
  compile placing/forbid.c
  declines 'mbind' TIERWISE_BACKEND=nodes ./forbid mbind
  declines 'huge pages are disabled' ./forbid hugepages
  sed -i 's/\[0\]/[1000]/' tiers
  declines "none of a tier's nodes" TIERWISE_BACKEND=nodes
}

test_a_program_outside_the_plan_is_left_alone_in_silence() {
  set_up
  compile placing/blocks.c -O1 -o other
  placed TIERWISE_STATS=stats ./other 8192
  expect_lines stderr 0
  expect_json stdout '.advised == 0'
  [[ ! -e stats ]]
}

# One node stands for both tiers: its pages are bound if they are demoted.
test_only_what_exceeds_the_budget_leaves_a_default_memory_that_is_the_fastest() {
  set_up
  needs nodes
  printf '[[tier]]\nname = "DRAM"\nnodes = [0]\n[[tier]]\nname = "cxl"\nnodes = [0]\n' >tiers
  placed ./blocks 8192
  expect_lines stderr 0
  expect_json stdout '.advised == 0 and .bound < 100'
  sed -i '/^\[\[site/,$d' tierwise.plan
  placed TIERWISE_STATS=stats ./blocks 1024 23
  expect_json stdout '.bound | . > 8100 and . < 8300'
  expect_json stats/*.json '[.tiers[].tier] == ["dram", "cxl"] and .demoted_bytes > 0 and
    .high_water_bytes == 16 * 1048576 and .unfit_bytes == 0'
}

the_parts_of_a_growing_block_scale_with() {
  set_up
  needs "$1"
  echo 'parts = "0.5-0.625 0-0.125"' >>tierwise.plan
  placed TIERWISE_BACKEND="$1" TIERWISE_STATS=stats ./blocks 256 127
  expect_lines stderr 0
  expect_json stdout '.advised + .bound | . > 8100 and . < 8400'
  expect_json stats/*.json '.unfit_bytes == 0'
}
for_each the_parts_of_a_growing_block_scale_with hugepages nodes

a_growing_block_fills_the_budget_and_no_more_with() {
  set_up
  needs "$1"
  placed TIERWISE_BACKEND="$1" ./blocks 100 600
  expect_lines stderr 0
  expect_json stdout '.advised + .bound | . > 16000 and . < 16400'
}
for_each a_growing_block_fills_the_budget_and_no_more_with hugepages nodes

test_the_programs_own_advice_on_huge_pages_stands() {
  set_up
  needs hugepages
  placed ADVICE=14 ./blocks 8192 3 # MADV_HUGEPAGE
  expect_json stdout '.advised >= 32768'
  placed ADVICE=15 ./blocks 8192 3 # MADV_NOHUGEPAGE
  expect_json stdout '.advised == 0'
}

test_the_size_filter_passes_other_inputs_and_can_be_switched_off() {
  set_up 2M
  needs hugepages
  placed ./blocks 256
  expect_json stdout '.advised >= 256'
  placed ./blocks 12000
  expect_json stdout '.advised >= 12000'
  placed ./blocks 64
  expect_json stdout '.advised >= 64'
  placed TIERWISE_STATS=on ./blocks 1
  placed TIERWISE_STATS=off TIERWISE_SIZE_FILTER=OFF ./blocks 1
  sed -i '1a size_filter = false' tierwise.plan
  placed TIERWISE_STATS=false ./blocks 1
  jq -s 'map(.allocations)' {on,off,false}/*.json >all.json
  expect_json all.json '.[0] < .[1] and .[1] == .[2]'
}

test_statistics_tell_what_was_placed_and_what_did_not_fit() {
  set_up 1M
  needs hugepages
  placed TIERWISE_STATS=new/stats ./blocks 12288 1
  expect_json new/stats/*.json '.complete and .placed_blocks == 2 and (.sites[0] |
    .name == "all \"blocks\"" and .allocations == 2 and .mean_size == 18 * 1048576 and
    .high_water_bytes == 16 * 1048576 and .placed_bytes + .unfit_bytes == 36 * 1048576 and
    .unfit_blocks == 1 and (.unfit_bytes / 1048576 | round) == 8)'
  placed TIERWISE_STATS=new/stats ./blocks 12288
  expect_equal "$(find new/stats -type f | wc -l)" 2

  placed TIERWISE_STATS=blocks/stats ./blocks 8192 1
  expect_lines stderr 1
  expect_match stderr 'cannot write statistics'
  expect_json stdout '.advised > 16000'
}

# The programs that a second allocator is most likely to break.
memkind_serves() {
  set_up
  needs memkind
  local source plugin=()
  source=$(echo "$PROGRAMS/corpus/$1".c*)
  compile "$source"
  if grep -qw PLUGIN "$source"; then
    plugin=("$PWD/plugin.so")
    compile "$source" -DPLUGIN -shared -fPIC -o plugin.so
  fi
  plan_for "$1" 1
  placed TIERWISE_BACKEND=memkind TIERWISE_STATS=stats "./$1" "${plugin[@]}"
  expect_lines stderr "$(grep -c 'dlopen.*RTLD_DEEPBIND' "$source")"
  jq -s . stats/*.json >all.json
  expect_json all.json 'any(.backend == "memkind" and .placed_blocks > 0)'
}
for_each memkind_serves allocate_during_exit calloc_zeroes_reused_memory every_aligned_function \
  fork_keeps_writes_private load_many_plugins_with_tls realloc_keeps_content \
  share_blocks_with_deepbind_plugin

# set_up_small [FLAG...]
set_up_small() {
  set_up
  needs hugepages
  compile placing/small.c "$@"
  plan_for small 1
}

small_blocks_fill_the_budget_and_give_it_back_with() {
  set_up
  needs "$1"
  set_up_small
  placed TIERWISE_BACKEND="$1" TIERWISE_STATS=stats ./small refill
  expect_lines stderr 0
  expect_json stdout '[.first, .second] | min > 15900 and max <= 16384'
  expect_json stdout '.returned > 13000'
  expect_json stats/*.json '.allocations >= 1000000 and .placed_blocks + .unfit_blocks == .allocations
    and .high_water_bytes == 16 * 1048576'
}
for_each small_blocks_fill_the_budget_and_give_it_back_with hugepages nodes

test_packed_blocks_form_huge_pages() {
  set_up_small
  printf '6.1\n%s\n' "$(uname -r)" | sort -CV || skip "MADV_COLLAPSE needs Linux 6.1"
  placed ./small refill
  expect_json stdout '.huge >= 2048'
}

test_a_share_smaller_than_a_span_is_used() {
  set_up_small
  sed -i 's/16M/16K/' tierwise.plan
  placed ./small sizes
  expect_json stdout 'add == 15'
}

test_threads_that_end_leave_no_share_behind() {
  set_up_small
  placed ./small threads
  expect_json stdout '.packed > 15000'
}

test_a_signal_handler_may_free_packed_blocks() {
  set_up_small
  placed ./small signals
  expect_json stdout '.packed == 125'
}

test_packing_works_under_a_limit_on_address_space() {
  set_up_small
  placed prlimit --as=$((100 << 20)) ./small refill
  expect_json stdout '.first > 15900'
}

test_the_size_filter_passes_only_the_size_of_a_site_that_had_one() {
  set_up_small
  sed -i 's/^min_size.*/min_size = 64\nmax_size = 64/' tierwise.plan
  placed ./small sizes
  expect_json stdout '. == [64, 0]'
  placed TIERWISE_SIZE_FILTER=off ./small sizes
  expect_json stdout '. == [64, 128]'
  sed 's/_size = 64/_size = 16/' tierwise.plan >smaller.plan
  placed TIERWISE_PLAN=smaller.plan ./small sizes
  expect_json stdout '. == [64, 128]'
  sed -i '1a pack_small = false' tierwise.plan
  placed ./small sizes
  expect_json stdout '. == [0, 0]'
  expect_lines stderr 0
}

test_spot_checks_find_a_site_whose_sizes_change_late() {
  set_up_small
  sed -i 's/^min_size.*/min_size = 64\nmax_size = 64/' tierwise.plan
  placed ./small late
  expect_json stdout '.[1] >= 8192 - 512'
  plan_for small 4M
  placed TIERWISE_STATS=stats ./small shrinking
  expect_lines stderr 0
  expect_json stats/*.json '.placed_blocks >= 101 - 8'
}

test_small_blocks_that_the_plan_does_not_expect_are_reported() {
  set_up_small
  plan_for small 8K
  placed ./small late
  expect_lines stderr 1
  expect_match stderr 'all "blocks" now makes blocks under 4 KiB.*; set TIERWISE_SIZE_FILTER=off'
  sed -i '1a pack_small = false' tierwise.plan
  placed ./small late
  expect_lines stderr 0
}

# late_library SCENE REGEX [FLAG...]
late_library() {
  set_up_small
  compile placing/small.c -DPLUGIN -shared -fPIC -o plugin.so "${@:3}"
  placed ./small "$1" ./plugin.so
  expect_json stdout '.before == 64 and .after == 0'
  expect_lines stderr 1
  expect_match stderr "$2"
}
test_a_deepbind_library_ends_packing_and_may_free_what_was_packed() {
  late_library deepbind RTLD_DEEPBIND
}
test_a_library_with_private_calls_ends_packing_and_may_free_what_was_packed() {
  late_library plugin 'plugin.so uses .* __libc_free' -DPRIVATE
}

test_a_packed_block_may_go_to_the_free_that_dlsym_finds_in_the_C_library() {
  set_up_small
  placed ./small libc
  expect_json stdout '.before == 64 and .after == 64'
}

test_a_weak_import_counts_only_if_it_is_resolved() {
  set_up_small -DWEAK
  placed ./small sizes
  expect_json stdout '. == [64, 128]'
  placed LD_PRELOAD="$LIBPLACE libjemalloc.so.2" TIERWISE_STATS=stats ./small sizes
  expect_match stderr 'small uses .* sdallocx'
  expect_json stats/*.json '.placed_blocks < 1024'
}

test_nothing_is_packed_before_an_unknown_allocator() {
  set_up 16
  compile placing/least_allocator.c -o least.so
  expect_status 0 env LD_PRELOAD="$LIBPLACE $PWD/least.so" ./blocks 8192
  expect_match stderr 'least.so has an unknown allocator'
}

test_nothing_is_packed_behind_another_malloc() {
  set_up_small
  placed LD_PRELOAD="libjemalloc.so.2 $LIBPLACE" ./small sizes
  expect_lines stderr 1
  expect_match stderr 'libjemalloc.so.2 comes before'
}

# all_kinds_of_memory_are_placed_with BACKEND [ALLOCATOR]
all_kinds_of_memory_are_placed_with() {
  set_up
  needs "$1"
  compile placing/regions.cpp
  plan_for regions 2M
  cat >>tierwise.plan <<PLAN
[[site]]
kind = "mmap"
tier = "fast"
frames = ""
[[site]]
kind = "stack"
tier = "fast"
max_size = "1200K"
frames = ""
[[site]]
kind = "static"
tier = "fast"
max_size = "2M"
frames = "0:$(nm regions | awk '$3 == "table" { print $1 }')"
PLAN
  placed LD_PRELOAD="$LIBPLACE ${2-}" TIERWISE_BACKEND="$1" TIERWISE_STATS=stats ./regions
  expect_lines stderr 0
  jq -s add stdout >all.json
  expect_json all.json '. == {static: 2048, main: 1024, thread: 1024, mapped: 4096, grown: 8192,
    holed: 6144, outgrown: 0, again: 10240, openmp: 1024, new: 1024}'
  expect_json stats/*.json '[.sites[].allocations] | .[0] >= 2 and .[1:] == [4, 2, 1]'
}
for_each all_kinds_of_memory_are_placed_with hugepages nodes
test_all_kinds_of_memory_are_placed_over_jemalloc() {
  all_kinds_of_memory_are_placed_with hugepages libjemalloc.so.2
}

test_a_static_is_placed_in_parts() {
  set_up
  needs hugepages
  compile placing/regions.cpp
  plan_for regions
  sed -i '/^frames/d' tierwise.plan
  printf 'kind = "static"\nmax_size = "2M"\nparts = "0.25-0.5"\nframes = "0:%s"\n' \
    "$(nm regions | awk '$3 == "table" { print $1 }')" >>tierwise.plan
  placed ./regions
  jq -s add stdout >all.json
  expect_json all.json '.static == 512'
}

test_threads_with_many_sizes_keep_little_in_their_caches() {
  require_huge_pages
  compile placing/many_sizes.c
  write_plan_for many_sizes 1 1G
  placed TIERWISE_STATS=stats ./many_sizes
  # With a full batch of each size, it would be 30 MiB.
  expect_json stats/*.json '.placed_bytes > 2.7e6 and .high_water_bytes < 16 * 1048576'
}
