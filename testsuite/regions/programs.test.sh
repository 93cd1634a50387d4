# Regions in programs with threads, processes, libraries and mistakes.
# shellcheck source=testsuite/regions/words.sh
source "$ROOT/testsuite/regions/words.sh"

test_a_region_around_openmp_counts_the_workers() {
  instrument -O2 -fopenmp "$MARKED/openmp.c"
  count ./app
  expect_bytes loop 6 '6 * 4000' 0
  expect_region loop '[.threads[].bytes_read] == [6000, 6000, 6000, 6000] and .imbalance.bytes == 0'
  expect_region uneven '.bytes_read == 4000 and (.imbalance.bytes - 0.6 | fabs) < 1e-9'
  expect_bytes around 6 '6 * 4 * 400' 0
  expect_bytes within 24 '6 * 4 * 400' 0
  expect_region tasks '[.functions[] | select(.name == "read_words") | .bytes_read] == [8000]'

  TIERWISE_REGIONS_PERIOD=4 count ./app
  expect_bytes loop 6 '6 * 4000' 0
  expect_bytes around 6 '6 * 4 * 400' 0
  expect_bytes within 24 '6 * 4 * 400' 0
  expect_region loop '.counted_executions == 2 and .sampled'
}

test_threads_that_a_region_starts_work_for_it() {
  instrument -O2 "$MARKED/threads.cpp"
  count ./app
  expect_bytes pthreads 1 '3 * 4000' 0
  expect_region pthreads '(.threads | length) == 4 and (.unfinished | not)'
  expect_region std_thread '.threads[1].bytes_read | . >= 4000 and . < 4100'
  expect_region outlived '.bytes_read == 4000 and .unfinished and .read_bandwidth == null'
  expect_bytes in_each 1500 '1500 * 40' 0
  expect_bytes pthread_exit 1 40 0
}

test_a_forked_child_counts_its_own_part() {
  instrument -O2 "$MARKED/fork.c"
  count ./app
  expect_region across '[.threads[].bytes_read] == [4 * (100 + 10), 4 * (10 + 1)]'
  expect_bytes child 1 '4 * 7' 0
  expect_equal "$(find tierwise-regions -type f | wc -l)" 3
}

test_a_child_that_is_forked_between_two_samples_takes_one_of_its_own() {
  instrument -O2 "$MARKED/fork_between_samples.c"
  TIERWISE_REGIONS_PERIOD=100 count ./app
  expect_bytes step 4 '4 * 40' 0
}

test_a_handler_may_exit_when_its_signal_comes_in_our_slow_path() {
  instrument -O2 -rdynamic "$MARKED/exit_in_handler.c"
  expect_status 7 timeout 20 ./app
}

calls_are_followed_into_other_files_with() {
  require_plugin
  "$CLANG" -O2 -c -DPLAIN "$MARKED/callees.c" -o plain.o
  instrument -O2 -shared -fPIC -DLIBRARY "$MARKED/callees.c" -o library.so
  local flags
  read -ra flags <<<"$1"
  instrument -O2 "${flags[@]}" -xc++ "$MARKED/callees.c" "$MARKED/calls.cpp" -xnone plain.o ./library.so
  cp library.so opened.so
  count ./app
  expect_bytes other_file 1 40 0
  expect_bytes library 1 80 0
  expect_bytes opened 2 '2 * 80' 0
  expect_bytes inline 1 120 0
  expect_bytes tail_calls 1 '4 * 5000000' 0
  expect_region varargs ".unfollowed_calls == [] and any(.functions[]; .name | test(\"read_each\"))"
  expect_region virtual '.bytes_read >= 400 and .bytes_read < 440 and .unfollowed_calls == []'
  expect_region lost '[.unfollowed_calls[] | [.name, .calls]] == [["(indirect)", 1], ["in_plain", 2]]'
  expect_region replaced '.bytes_read == 0 and .unfollowed_calls[0].name == "replaceable"'
}
for_each calls_are_followed_into_other_files_with -g '-fPIC -ffunction-sections -Wl,--gc-sections' \
  '-flto -fuse-ld=lld' '-flto=thin -fuse-ld=lld'

sampling_scales_the_totals_of_this_many_executions() {
  instrument -O2 "$MARKED/triad.c"
  TIERWISE_REGIONS_PERIOD=100 count ./app "$1"
  expect_bytes triad "$1" "$1 * 16000" "$1 * 8000"
  expect_region triad ".counted_executions == $((($1 + 99) / 100))"
  expect_region triad '.corrected_seconds <= .seconds and .read_bandwidth * .corrected_seconds / .bytes_read > 0.999'
}
for_each sampling_scales_the_totals_of_this_many_executions 1 3 250

test_events_are_counted_for_each_region() {
  require_samples
  instrument -O2 "$MARKED/faults.c"
  TIERWISE_REGIONS_EVENTS='task-clock, dram=page-faults,no-such-event' count ./app 2>stderr
  expect_lines stderr 1
  expect_match stderr 'no event no-such-event'
  expect_region touch '.events | .["task-clock"] > 0 and (.["page-faults"] | . >= 500 and . < 520)'
  expect_region touch '.dram_bandwidth * .corrected_seconds / .events["page-faults"] | round | . == 64 or . == 128'
  expect_region again '.events["page-faults"] < 20'
  "$TIERWISE" regions >text
  expect_match text 'Events are short'
}

test_the_whole_program_is_ranked_without_markers() {
  sed /pragma/d "$MARKED/heap_kernels.c" >unmarked.c
  instrument -O2 unmarked.c
  ./app >expected
  "$TIERWISE" regions >text
  expect_match text 'No region has run'
  TIERWISE_REGIONS_WHOLE=1 count ./app
  cmp output expected
  local line
  line=$(grep -n 'sum += ' unmarked.c | head -n 1 | cut -d : -f 1)
  expect_region '(whole program)' '.functions[0].name == "multiply"'
  expect_json regions.json ".[].blocks[0] | .file == \"unmarked.c\" and .line <= $line and .last_line >= $line"
  "$TIERWISE" regions >text
  expect_match text '[0-9]% .* multiply \(unmarked.c:[0-9]+\)'
}

test_blocks_add_up_to_their_region_and_names_stay_text() {
  sed 's/"triad"/"=1+\\"x\\"\\033[2J"/' "$MARKED/triad.c" >odd.c
  instrument -O2 odd.c
  ./app 5
  "$TIERWISE" regions --format CSV >blocks.csv
  expect_equal "$(awk -F , 'NR == 1 { print $12 } { sum += $12 } END { print sum }' blocks.csv | xargs)" 'bytes_read 80000'
  expect_match blocks.csv "^\"'=1\+\"\"x\"\"[^,]*,[0-9]+,[0-9]+,\"main\",b[0-9]+,\"odd.c\",[1-9]"
  "$TIERWISE" regions | cat - blocks.csv >all
  expect_no_match all $'\e'
}

test_the_monitor_sees_each_step_and_a_kill_loses_no_finished_work() {
  instrument -O2 "$MARKED/steps.c"
  mkfifo steps
  ./app <steps &
  local program=$! step
  exec {steps}>steps
  "$TIERWISE" regions --watch 0.01 >series.csv &
  total() { awk -F , '$2 == "\"steps\"" { sum += $9 } END { print sum + 0 }' series.csv; }
  for step in 1 2 3; do
    echo >&"$steps"
    until (($(total) == step * 4000)); do sleep 0.01; done
  done
  kill -KILL "$program"
  wait $!
  expect_equal "$(total)" 12000
  summarise
  expect_region steps '.bytes_read == 12000 and .unfinished and .read_bandwidth == null'
}

test_without_the_plugin_a_marked_program_is_as_before() {
  local compiler
  for compiler in gcc clang-19; do
    "$compiler" -O2 -Wall -Wextra -Werror -I "$ROOT/src/compiler-pass/include" "$MARKED/triad.c" -o app
    ./app 2
  done
  [[ ! -e tierwise-regions ]]
  expect_status 125 "$TIERWISE" regions
  expect_match stderr 'no counts in tierwise-regions; build'
}

test_the_program_runs_on_when_it_cannot_count() {
  instrument -O2 -Wall -Wextra -Werror -save-temps "$MARKED/triad.c"
  TIERWISE_REGIONS=app/folder expect_status 0 ./app 2
  expect_lines stderr 1
  (ulimit -f 8 && expect_status 0 ./app 2)
  expect_lines stderr 1
  TIERWISE_REGIONS_PERIOD=often count ./app 2 2>stderr
  expect_match stderr 'PERIOD is often'
  expect_bytes triad 2 32000 16000
}

test_an_installed_tree_builds_a_c_program_that_needs_no_other_library() {
  require_plugin
  meson install -C "$BUILD" --no-rebuild --quiet --tags compiler-pass --destdir "$PWD/staging"
  local flags
  PKG_CONFIG_PATH=$(find "$PWD/staging" -name tierwise-regions.pc -printf %h)
  read -ra flags < <(pkg-config --cflags --libs tierwise-regions)
  "$(pkg-config --variable clang tierwise-regions)" -O2 "${flags[@]}" "$MARKED/triad.c" -o app
  count ./app 1
  expect_bytes triad 1 16000 8000
  ldd app >libraries
  expect_match libraries 'staging.*libtierwise-regions'
  expect_no_match libraries 'libstdc|libgcc|libpfm'
}

# refuses LINE MESSAGE SOURCE, in which B and E stand for the markers.
refuses() {
  tr '|' '\n' <<<"$3" | sed 's/^B/#pragma begin_inst/; s/^E/#pragma end_inst/' >bad.cpp
  expect_status 1 instrument -O2 bad.cpp
  expect_match stderr "bad.cpp:$1:.*$2"
}

test_an_unmatched_or_misplaced_marker_is_an_error_with_its_line() {
  require_plugin
  refuses 2 'without an end_inst' 'void f() {|B|}'
  refuses 2 'without a begin_inst' 'void f() {|E|}'
  refuses 4 'same block' 'void f(int x) {|B|if (x) {|E|}}'
  refuses 2 'same block' 'void f() {|B|} void g() {|E|}'
  refuses 2 'same block' 'template <class T> struct S { void f() { auto g = [] {|B|}; } };'
  refuses 2 "statement's body" 'void f(int x) { if (x)|B|x++;|E|}'
  refuses 3 "statement's body" 'void f(int x) {|B|while (x--) _Pragma("end_inst") x++; }'
  refuses 1 'outside a function' 'B|void f() {}'
  refuses 4 'not the innermost' 'void f() {|B a|B b|E a|E b|}'
  refuses 2 'one word' 'void f() {|B two words|E|}'
  refuses 2 'leads into' 'void f(int x) { if (x) goto in;|B|in: x++;|E|}'
  refuses 2 'leads into' 'void f(int x) { switch (x) { case 0:|B|case 1: x++;|E|}}'
  refuses 2 'noinline' 'static void g() {|B|E|} void f() { g(); asm("once: nop"); }'
  refuses 2 'computed goto' 'void f() { void* p = &&on; goto* p; on:|B|E|}'
}
