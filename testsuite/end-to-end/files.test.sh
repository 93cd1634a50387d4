# shellcheck shell=bash
# The `file` back end: blocks in nameless files behave like any others.

# set_up PROGRAM BUDGET: what exceeds the budget goes to files in ./disk.
set_up() {
  mkdir -p disk
  [[ $(stat -f -c %T disk) =~ ^(ext2/ext3|xfs|tmpfs)$ ]] || skip "this folder's file system is not supported"
  cat >tierwise.plan <<PLAN
version = 1
modules = [
  { name = "$1", build_id = "$(readelf -n "$1" | awk '/Build ID/ { print $3 }')", executable = true },
]
budget = { fast = "$2" }
PLAN
  printf '[[tier]]\nname = "dram"\nnodes = [0]\n[[tier]]\nname = "disk"\nfolder = "%s"\n' "$PWD/disk" >tiers
  export TIERWISE_TIERS=$PWD/tiers TIERWISE_PLAN=$PWD/tierwise.plan
}

set_up_filed() {
  compile placing/filed.c
  set_up filed 1M
  echo 'unseen = "disk"' >>tierwise.plan
}

# expect_filed SCENARIO KIB_BEFORE KIB_AFTER [LAUNCHER...]
expect_filed() {
  expect_status 0 "${@:4}" env LD_PRELOAD="$LIBPLACE" ./filed "$1"
  expect_lines stderr 0
  expect_equal "$1 $(xargs <stdout)" "$1 before $2 after $3"
}

test_every_kind_of_fork_keeps_the_parents_data_private() {
  set_up_filed
  expect_filed fork 4096 4096
  expect_filed spawn 4096 4096
  expect_filed syscall 4096 0
  expect_filed clone3 4096 0
  expect_filed _Fork 4096 0
  expect_filed clone 4096 0
  expect_filed threads 4096 0
}

test_discarded_protected_and_growing_blocks_behave_as_usual() {
  set_up_filed
  expect_filed advise 4096 4088
  expect_filed holes 4096 4096
  expect_filed grow 4096 10000
}

test_only_what_exceeds_the_budget_goes_to_a_file() {
  compile placing/filed.c
  set_up filed 1M
  expect_filed none 3072 3072 env TIERWISE_STATS=stats
  expect_json stats/*.json '.tiers[1].backend == "file" and .demoted_bytes == 3 * 1048576'
  set_up filed 8M
  expect_filed none 0 0
}

test_what_exceeds_the_hosts_budget_goes_to_a_file() {
  compile placing/filed.c
  set_up filed 10M
  expect_status 0 env LD_PRELOAD="$LIBPLACE" ./filed share
  expect_match stdout '^before 0$'
  expect_match stdout '^after 3[0-9]{3}$'
}

test_a_fork_keeps_what_the_program_has_mapped_over_a_block() {
  set_up_filed
  expect_filed replace 4096 4084
}

test_discarding_and_shrinking_need_no_address_space() {
  set_up_filed
  expect_filed tight 4096 4092
}

test_pages_are_discarded_even_while_a_thread_is_held_up() {
  compile placing/held_up.c
  set_up held_up 4K
  expect_status 0 env LD_PRELOAD="$LIBPLACE" TIERWISE_STATS=stats ./held_up discard
  expect_json stats/*.json '.demoted_bytes > 4000000'
}

test_residency_tells_what_is_still_in_its_file() {
  set_up_filed
  expect_status 0 "$TIERWISE" run -- ./filed spawn
  expect_match stderr ' (99|100)% +disk '
  expect_status 0 "$TIERWISE" run -- ./filed rewrite
  expect_match stderr 'of the pages that got files were still in them'
}

test_a_limit_on_file_sizes_spills() {
  set_up_filed
  expect_filed fork 0 0 prlimit --fsize=1000000
}

test_a_full_disk_spills_and_a_killed_program_leaves_nothing_on_it() {
  set_up_filed
  local on_small_disk=(unshare --map-root-user --mount
    sh -c 'mount -t tmpfs -o size=16M none disk && "$@"' -)
  "${on_small_disk[@]}" true 2>/dev/null || skip "this system forbids mounting a small disk"
  expect_filed fill 4096 0 "${on_small_disk[@]}"
  # shellcheck disable=SC2016
  expect_status 0 "${on_small_disk[@]}" sh -c \
    'LD_PRELOAD=$0 ./filed die; ls -A disk; stat -f -c "%f of %b" disk' "$LIBPLACE"
  expect_match stdout '^before 4096$'
  expect_match stdout '^([0-9]+) of \1$'
  expect_lines stdout 2
}

test_a_folder_that_cannot_serve_gets_one_line() {
  set_up_filed
  rmdir disk
  expect_status 0 env LD_PRELOAD="$LIBPLACE" ./filed fork
  expect_lines stderr 1
  expect_match stderr '^tierwise: cannot make a nameless file in .*/disk: No such file.*; name a folder'
  expect_match stdout 'before 0'
}

behaves_the_same_in_files() {
  local source program=("./$1")
  source=$(echo "$PROGRAMS/corpus/$1".*)
  compile "$source"
  if grep -q '^#ifdef PLUGIN' "$source"; then
    compile "$source" -DPLUGIN -shared -fPIC -o plugin.so
    program+=("$PWD/plugin.so")
  fi
  set_up "$1" 4K
  "${program[@]}" >stdout.alone 2>stderr.alone
  expect_status 0 env LD_PRELOAD="$LIBPLACE" TIERWISE_STATS="$PWD/stats" "${program[@]}"
  diff stdout.alone stdout
  diff stderr.alone <(sed '/^tierwise: .* RTLD_DEEPBIND/d' stderr)
  jq --slurp . stats/*.json >stats.json
  # These have no block that could go to a file.
  [[ $1 =~ zero_bytes|many_plugins|deepbind ]] || expect_json stats.json 'any(.demoted_bytes > 0)'
}
corpus=(calloc_zeroes_reused_memory close_all_fds_then_reuse every_aligned_function
  fork_{in_signal_handler,keeps_writes_private,while_threads_allocate} realloc_keeps_content
  refuse_impossible_requests reshape_mappings)
if [[ ${WHOLE_CORPUS-} ]]; then
  corpus=("$PROGRAMS"/corpus/*.{c,cpp,f90})
  corpus=("${corpus[@]##*/}")
fi
for_each behaves_the_same_in_files "${corpus[@]%.*}"
