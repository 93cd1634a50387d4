# shellcheck shell=bash
# libtrace.so records what does not come from the C library's malloc, and each thing once.

# play SCENE [LIBRARY]
play() {
  compile tracing/all_memory.cpp
  expect_status 0 env LD_PRELOAD="$LIBTRACE ${2-}" ./all_memory "$1"
  expect_lines stderr 0
  "$DUMP_TRACE" tierwise-trace/*.trace >records
}

# The sizes of the scene's blocks that were recorded and then freed.
sizes_freed() {
  awk '$1 == "allocated" && $3 > 5000 && $4 ~ /^all_memory/ { if ($2 in size) print "twice"; size[$2] = $3 }
       $1 ~ /freed|resizing/ && $2 in size { print size[$2]; delete size[$2] }' records | xargs
}

# The program printed the records that it expects.
expect_printed_records() {
  sed 's/ all_memory+.*//' records | grep -Fxf stdout >found
  diff stdout found
}

operator_new_is_recorded_once_over() {
  play operators "$1"
  expect_equal "$(sizes_freed)" '5001 5002 5003 5120 52428800'
  expect_no_match records '^mapped \S+ \S+ mmap'
}
for_each operator_new_is_recorded_once_over \
  libc.so.6 libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so.2

test_an_allocators_first_mappings_are_recorded() {
  env LD_PRELOAD="$LIBTRACE libjemalloc.so.2" /bin/true
  "$DUMP_TRACE" tierwise-trace/*.trace >records
  expect_match records '^mapped \S+ \S+ allocator$'
}

failing_new_keeps_its_behaviour_over() {
  local program
  for program in new_handler_and_bad_alloc replace_operator_new; do
    compile corpus/$program.cpp
    LD_PRELOAD=$1 ./$program >alone 2>/dev/null || echo "status $?" >alone
    LD_PRELOAD="$LIBTRACE $1" ./$program >traced 2>/dev/null || echo "status $?" >traced
    diff alone traced
  done
}
for_each failing_new_keeps_its_behaviour_over libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so.2

test_mappings_are_followed_through_every_change() {
  play mappings
  expect_lines stdout 5
  expect_printed_records
}

test_a_shared_mapping_is_told_from_a_private_one() {
  compile corpus/fork_keeps_writes_private.c
  expect_status 0 env LD_PRELOAD="$LIBTRACE" ./fork_keeps_writes_private
  for trace in tierwise-trace/*.trace; do "$DUMP_TRACE" "$trace"; done >records
  expect_match records '^mapped \S+ 4194304 shared '
  expect_match records '^mapped \S+ 16777216 mmap '
}

test_stacks_lie_where_the_c_library_says() {
  play stacks
  expect_lines stdout 2
  expect_printed_records
  expect_match records '^mapped \S+ \S+ stack all_memory\+0$'
}

test_gnu_openmp_blocks_are_recorded() {
  play openmp libgomp.so.1
  # They come from malloc, with a header.
  expect_equal "$(sizes_freed | grep -Eo '\b5[01]..\b' | wc -l)" 4
}

test_llvm_openmp_blocks_are_recorded() {
  play openmp libomp.so.5
  expect_equal "$(sizes_freed | grep -Eo '\b(500.|twice)\b' | xargs)" '5001 5002 5003 5004 5005 5006'
  expect_match records ^restored
}

# corpus_records NAME: traces a program of the corpus.
corpus_records() {
  local source=("$PROGRAMS/corpus/$1".*)
  compile "${source[0]}"
  compile "${source[0]}" -DPLUGIN -shared -fPIC -o plugin.so
  expect_status 0 env LD_PRELOAD="$LIBTRACE" "$PWD/$1" ${2:+"$PWD/plugin.so"}
  "$DUMP_TRACE" tierwise-trace/*.trace >records
}

count() { grep -Ec -- "$1" records || true; }

test_a_forked_child_frees_what_its_parent_allocated() {
  corpus_records fork_keeps_writes_private
  local block
  block=$(awk '$1 == "allocated" && $3 == 67108864 { print $2 }' records)
  expect_equal "$(awk -v block="$block" '$1 == "process" { child = NF == 5 }
    $2 == block { print child, $1 }' records | grep -v sample | sort | xargs)" '0 allocated 1 freed'
}

test_every_image_of_an_exec_chain_has_its_blocks() {
  corpus_records spawn_and_exec_chain
  expect_equal "$(count '^allocated \S+ 33554432 ') $(count '^allocated \S+ 50331648 ')" '4 4'
  expect_equal "$(count '^allocated \S+ 4194304 ')" 8
  expect_equal "$(awk '$1 == "process" { print $2 }' records | sort -u | wc -l)" 1
}

test_a_reloaded_plugin_keeps_its_sites() {
  corpus_records reload_plugin_while_unwinding plugin
  expect_equal "$(count '^loaded plugin') $(count '^unloaded plugin')" '500 500'
  grep -E '^allocated \S+ 33554432 plugin' records | cut -d ' ' -f 4- | uniq -c >large
  expect_lines large 1
  expect_match large '^ +5 '
}

test_reshaped_mappings_are_recorded() {
  corpus_records reshape_mappings
  expect_equal "$(awk '$1 ~ /^(un|re)?mapped$/ && $4 != "stack" { print $1, $1 == "remapped" ? $4 : $3 }' records | xargs)" \
    "mapped 33554432 remapped 67108864 mapped 67108864 remapped 41943040 mapped 4096 $(
      printf 'unmapped %s ' 4096 4096 24576)unmapped 67076096"
}

test_a_library_that_bypasses_the_hooks_is_noted() {
  corpus_records share_blocks_with_deepbind_plugin plugin
  expect_match records '^bypassed$'
}
