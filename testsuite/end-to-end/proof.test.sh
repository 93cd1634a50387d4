# shellcheck shell=bash
# What `tierwise run` and libplace.so say of a run, and budgets shared by a host's processes.
# shellcheck source=testsuite/programs/placing/plan.sh
source "$PROGRAMS/placing/plan.sh"

set_up() {
  require_huge_pages
  compile placing/workers.c
  write_plan_for workers 1M 32M
  printf '[[tier]]\nname = "near"\nnodes = [0]\nbackend = "hugepages"\n' >tiers
  mkdir tmp
  export TIERWISE_TIERS=$PWD/tiers TMPDIR=$PWD/tmp
}

test_the_table_adds_up_workers_that_share_one_budget() {
  set_up
  expect_status 0 "$TIERWISE" run --stats stats -- ./workers 3 20 exit
  expect_lines stderr 3
  expect_match stderr '^tierwise: placement in 4 processes on this host, with huge pages'
  expect_match stderr '^ +3 +24.0 MiB +36.0 MiB +[0-9]+% +fast +all "blocks"$'
  jq -s . stats/*.json >all.json
  expect_json all.json 'all(.complete) and (map(.high_water_bytes / 1048576) | sort == [0, 8, 8, 8])'
  expect_equal "$(ls tmp)" ''
}

residency_is_known_of_a_block_that_ends_by() {
  set_up
  expect_status 0 "$TIERWISE" run --stats stats -- ./workers 0 20 "$1"
  expect_json stats/*.json '.sites[0] | (.present_bytes / 1048576 | round) == 20 and
    .resident_bytes % (2 * 1048576) == 0 and .resident_bytes <= .present_bytes'
  expect_status 0 "$TIERWISE" run --backend nodes --stats bound -- ./workers 0 20 "$1"
  if grep -q 'cannot bind' stderr; then skip "mbind is forbidden here"; fi
  expect_json bound/*.json '.sites[0] | (.present_bytes / 1048576 | round) == 20 and .resident_bytes > 0'
}
for_each residency_is_known_of_a_block_that_ends_by free exit

test_a_run_without_a_match_is_never_silent() {
  set_up
  sed -i 's/^frames.*/frames = "0:1"/' tierwise.plan
  LD_PRELOAD=$LIBPLACE expect_status 0 ./workers 2 4 exit
  expect_lines stderr 1
  expect_match stderr 'no site of tierwise.plan matched in this run'
  expect_status 0 "$TIERWISE" run -- sh -c './workers 0 4 exit 2>/dev/null'
  expect_match stderr "1 of the plan's 1 sites never matched"
}

test_a_run_without_a_program_of_the_plan_is_not_silent_unless_asked() {
  set_up
  expect_status 3 "$TIERWISE" run -- sh -c 'exit 3'
  expect_lines stderr 1
  expect_match stderr 'no process on this host ran a program that tierwise.plan names'
  expect_status 0 "$TIERWISE" run --quiet -- ./workers 0 4 exit
  expect_lines stderr 0
}

test_a_killed_process_leaves_figures_that_say_so() {
  set_up
  # shellcheck disable=SC2016
  expect_status 0 "$TIERWISE" run -- sh -c \
    './workers 0 4 stop >out & until [ -s out ]; do sleep 0.01; done; kill -KILL $!; wait'
  expect_match stderr '^ +1 +4.00 MiB'
  expect_match stderr 'the figures of 1 process end early'
}

test_a_command_runs_even_where_no_table_can_be_made() {
  set_up
  TMPDIR=$PWD/none expect_status 0 "$TIERWISE" run --stats stats -- ./workers 0 4 exit
  expect_lines stderr 1
  expect_json stats/*.json '.placed_blocks == 1'
}

test_ranks_that_each_have_a_tierwise_run_print_one_table() {
  set_up
  command -v mpirun.mpich >/dev/null || skip "MPICH is not installed"
  # shellcheck disable=SC2016
  expect_status 0 mpirun.mpich -launcher fork -localhost localhost -n 4 "$TIERWISE" run -- sh -c \
    './workers 0 20 exit; touch done.$$; until [ "$(ls done.* | wc -l)" = 4 ]; do sleep 0.01; done'
  expect_lines stderr 3
  expect_match stderr 'placement in 4 processes'
  expect_match stderr '^ +4 +32.0 MiB +48.0 MiB'
  expect_equal "$(ls tmp)" ''
}

a_missed_call_leaves_later_mappings_alone() {
  set_up
  compile placing/held_up.c
  write_plan_for held_up 1M 16M
  cat >>tierwise.plan <<PLAN
quota = "16M"
[[site]]
kind = "mmap"
tier = "fast"
quota = "8M"
frames = ""
[planned]
fast = "16M"
PLAN
  expect_status 0 "$TIERWISE" run -- ./held_up "$1"
  expect_match <(head -n 1 stdout) ' hg'
  expect_no_match <(tail -n 1 stdout) ' (hg|nh)'
  expect_match stderr 'went on unplaced, as a thread held up libplace.so: [12]$'
  [[ $1 == unmap ]] || expect_match stderr 'may exceed the budget'
}
for_each a_missed_call_leaves_later_mappings_alone unmap remap

test_a_want_of_descriptors_gets_its_own_remedy() {
  set_up
  LD_PRELOAD=$LIBPLACE TIERWISE_STATS=stats expect_status 0 ./workers 1 4 crowded
  expect_match stderr '/dev/shm/.*; raise ulimit -n$'
  expect_match stderr 'cannot write statistics.*; raise ulimit -n$'
}

test_memkinds_tier_needs_no_nodes_to_report_residency() {
  set_up
  printf '[[tier]]\nname = "near"\nbackend = "memkind"\n' >tiers
  MEMKIND_HBW_NODES=0 expect_status 0 "$TIERWISE" run -- ./workers 0 4 exit
  if grep -Eq 'cannot bind|install libmemkind' stderr; then skip "memkind cannot be used here"; fi
  expect_match stderr ' 100% +fast '
}

test_endless_processes_do_not_fill_the_disk() {
  set_up
  # shellcheck disable=SC2016
  expect_status 0 "$TIERWISE" run -- sh -c 'truncate -s 4096 "$TIERWISE_PROOF/count"; ./workers 5 1 exit'
  expect_match stderr 'placement in 1 process '
  expect_match stderr 'processes beyond the first 4096'
}

test_without_the_shared_book_a_process_keeps_its_own_share_and_says_so() {
  set_up
  export TIERWISE_STATS=stats
  unshare --mount mount -t tmpfs -o ro none /dev/shm 2>/dev/null || skip "no mount namespace can be made"
  # shellcheck disable=SC2016
  expect_status 0 unshare --mount sh -c \
    'mount -t tmpfs -o size=4k none /dev/shm && LD_PRELOAD=$0 ./workers 0 40 exit' "$LIBPLACE"
  expect_lines stderr 1
  expect_match stderr 'No space left on device, so each process keeps its own share'
  expect_json stats/*.json '.high_water_bytes == 32 * 1048576'
}
