# shellcheck shell=bash
# What libtrace.so and tierwised record, and what they do when something is wrong.

traced() { LD_PRELOAD=$LIBTRACE "$@"; }
dump() { "$DUMP_TRACE" tierwise-trace/*.trace >records; }
count() { grep -Ec -- "$1" records || true; }

# play SCENE [STATUS]
play() {
  compile tracing/scenes.c
  expect_status "${2:-0}" traced ./scenes "$1"
  expect_no_match stderr tierwise
  dump
}

daemon() { pgrep --full --runstates D,R,S,T "tierwised $PWD/"; }

await_end_of_daemon() {
  while daemon >/dev/null; do sleep 0.02; done
}

# Starts the scene `paused`; finish_paused lets it go on, and checks that it ran as usual.
start_paused() {
  compile tracing/scenes.c
  mkfifo go
  traced ./scenes paused <go >stdout 2>stderr &
  exec {go}>go
  until [[ -s stdout ]]; do sleep 0.01; done
}

finish_paused() {
  exec {go}>&-
  wait $!
  expect_equal "$(<stdout)" $'ready\ndone'
}

stacks_are_the_real_ones_with() {
  local flags
  read -ra flags <<<"$1"
  compile tracing/known_stacks.c "${flags[@]}"
  compile tracing/known_stacks.c -DPLUGIN=200 -shared -fPIC -o plugin_a.so
  compile tracing/known_stacks.c -DPLUGIN=900 -shared -fPIC -o plugin_b.so
  traced ./known_stacks ./plugin_a.so ./plugin_b.so ./plugin_a.so | sort >expected
  dump
  awk '$1 == "allocated" && $3 >= 100000' records | cut -d ' ' -f 3,5- | sort >recorded
  expect_lines expected 2700
  diff expected recorded | cut -c 1-300 | head
  expect_equal "$(count '^unloaded plugin_a')" 2
}
for_each stacks_are_the_real_ones_with -O2 -O0 '-O3 -fno-omit-frame-pointer' '-no-pie -s -Wl,--build-id=none'

test_every_allocation_function_is_recorded() {
  play every_function
  expect_equal "$(awk '$1 == "allocated" && $4 ~ /^scenes/ { printf "%s ", $3 }' records)" \
    '5001 5002 5003 5004 5005 5006 5007 5008 8192 '
  local resized
  resized=$(awk '$1 == "allocated" && $3 == 5004 { print $2 }' records)
  expect_match records "^restored $resized$"
  expect_match records '^end exited$'
}

test_a_killed_program_keeps_every_allocation() {
  play killed 137
  expect_equal "$(count '^allocated \S+ 5001 ')" 30000
  expect_match records '^end vanished$'
}

test_churn_is_counted_and_later_growth_recorded() {
  play churn_then_grow
  local recorded thinned
  recorded=$(count '^allocated \S+ 77 ')
  thinned=$(awk '$1 == "thinned" && $3 == 77 { sum += $2 } END { print sum }' records)
  expect_equal $((recorded + thinned)) 110000
  ((recorded >= 10000 && recorded < 10100))
}

test_blocks_that_change_threads_are_recorded_in_order() {
  play passing_threads
  expect_equal "$(awk '
    $1 == "allocated" && $3 == 5001 { blocks++; if ($2 in live) crossed++; live[$2] }
    $1 == "freed" { delete live[$2] }
    END { for (block in live) left++; print blocks, crossed + 0, left }' records)" '90000 0 1'
}

test_a_large_block_is_not_taken_for_a_thinned_one() {
  play large_after_thinned
  grep -A 1 -E '^allocated \S+ 100000 ' records >after
  expect_match after "^freed $(awk '{ print $2; exit }' after)$"
}

test_threads_come_and_go() {
  play many_threads
  expect_equal "$(count '^allocated \S+ 5001 ')" 120
}

test_passing_threads_reuse_buffers_beside_lasting_ones() {
  play lasting_and_passing_threads
  local buffers
  buffers=$(grep -c memfd:tierwise stdout)
  ((buffers > 50 && buffers < 85))
}

test_threads_that_never_allocate_are_sampled() {
  play computing_threads
  expect_lines stdout 2
  while read -r thread; do expect_match records "^sample \S+ $thread "; done <stdout
}

test_forks_and_execs_get_a_trace_each_in_one_run() {
  play family
  expect_equal "$(awk '$1 == "process" { print $2 }' records | sort -u | wc -l)" 1
  expect_equal "$(awk '
    $1 == "process" { printf "\n%s:", NF == 5 ? "forked" : "image" }
    $1 == "allocated" && $3 ~ /^500/ && $3 != last { printf " %s", $3 }
    $1 == "allocated" || $1 == "process" { last = $3 }' records | sort | xargs)" \
    'forked: 5003 forked: 5009 5002 image: 5001 image: 5001 5004'
}

test_two_runs_are_neither_mixed_nor_overwritten() {
  traced /bin/true
  traced /bin/true
  dump
  expect_equal "$(awk '$1 == "process" { print $2 }' records | sort -u | wc -l)" 2
}

test_orphans_stay_in_their_run() {
  traced bash -c '(sleep 0.3; /bin/true; touch finished) & exit'
  until [[ -e finished ]]; do sleep 0.02; done
  await_end_of_daemon
  dump
  expect_equal "$(awk '$1 == "process" { print $2 }' records | sort -u | wc -l)" 1
}

test_a_named_run_keeps_its_folder_when_a_script_moves() {
  mkdir elsewhere
  expect_equal "$(TIERWISE_RUN=named traced bash -c 'cd elsewhere; /bin/ls; true')" ''
  dump
  expect_match records '^process named [0-9]+ ls'
}

test_modest_limits_do_not_stop_tracing() {
  (ulimit -f 100000 -v 1000000 && traced bash -c 'for _ in {1..30}; do sleep 0.3 & done; wait') 2>stderr
  expect_lines stderr 0
  dump
  expect_equal "$(count '^process \S+ \S+ sleep')" 30
}

test_an_allocator_ahead_of_us_is_named() {
  expect_status 0 env LD_PRELOAD="libjemalloc.so.2 $LIBTRACE" /bin/true
  expect_match stderr 'libjemalloc.*put libtrace.so first'
}

test_ranks_of_one_launch_share_a_run() {
  for _ in 1 2 3 4 5 6 7 8; do SLURM_JOB_ID=7 SLURM_STEP_ID=2 traced /bin/true & done
  wait
  dump
  expect_equal "$(count '^process slurm-7-2 ')" 8
}

test_traces_are_private() {
  (umask 0 && traced /bin/true)
  expect_equal "$(stat -c %a tierwise-trace tierwise-trace/* | xargs)" '700 600'
}

test_the_program_sees_its_own_descriptors_and_environment() {
  # shellcheck disable=SC2016
  local look='ls /proc/$$/fd; env --unset LD_PRELOAD | grep -v ^_= | sort; grep ^Sig[BIC] /proc/self/status'
  expect_equal "$(traced bash -c "$look")" "$(bash -c "$look")"
}

test_the_daemon_holds_none_of_the_programs_files_and_ends_with_it() {
  start_paused
  ls -l "/proc/$(daemon)/fd" "/proc/$(daemon)/cwd" >held
  expect_no_match held "pipe:|$PWD(/go|/std|$)"
  finish_paused
  await_end_of_daemon
}

test_the_daemon_refuses_another_user() {
  ((EUID == 0)) || skip 'only root can become another user'
  # The program gives up root, then forks.
  traced perl -e '$> = 65534; fork or exit; wait' 2>stderr
  expect_lines stderr 1
  expect_match stderr 'belongs to another user'
  dump
  expect_equal "$(count '^process')" 1
}

test_a_dead_daemon_costs_one_line() {
  start_paused
  kill -KILL "$(daemon)"
  finish_paused
  expect_lines stderr 1
  expect_match stderr '^tierwise: tierwised has died.*; '
}

test_a_stopped_daemon_leaves_a_counted_gap() {
  start_paused
  kill -STOP "$(daemon)"
  finish_paused
  kill -CONT "$(daemon)"
  expect_lines stderr 1
  dump
  local lost
  lost=$(awk '$1 == "lost" { sum += $2 } END { print sum }' records)
  ((lost > 0))
  expect_equal $((lost + $(count '^allocated \S+ 5001 |^freed '))) 200000
}

test_forks_that_cannot_be_traced_cost_one_line_and_are_counted() {
  compile tracing/scenes.c
  expect_status 0 traced ./scenes forks_without_descriptors
  expect_lines stderr 1
  "$ADVISOR" >report || true
  expect_match report " 6 of the run's processes could not be traced"
}

test_programs_that_the_daemon_refuses_are_counted() {
  expect_status 0 traced /usr/bin/python3 -c '
import os
os.rename("tierwise-trace", "moved")
open("tierwise-trace", "w")
for _ in range(3): os.waitpid(os.posix_spawn("/bin/true", ["true"], os.environ), 0)'
  expect_lines stderr 1
  "$ADVISOR" moved >report || true
  expect_match report " 3 of the run's processes could not be traced"
}

# declines REGEX COMMAND...: the command runs a traced shell, which works and says why in one line.
declines() {
  expect_status 3 "${@:2}" LD_PRELOAD="$LIBTRACE" sh -c '/bin/echo out; /bin/true; exit 3'
  expect_equal "$(<stdout)" out
  expect_lines stderr 1
  expect_match stderr "^tierwise: not tracing: .*$1"
}

test_an_unwritable_folder_costs_one_line() {
  declines '/proc/nowhere.*; set TIERWISE_TRACE' env TIERWISE_TRACE=/proc/nowhere
  declines 'cannot write.*; set TIERWISE_TRACE' env TIERWISE_TRACE=/proc
}

test_an_unknown_source_costs_one_line() { declines 'guess.*timer' env TIERWISE_SOURCE=guess; }

test_a_missing_daemon_costs_one_line() {
  cp "$LIBTRACE" .
  expect_status 0 env LD_PRELOAD="$PWD/libtrace.so" /bin/true
  expect_lines stderr 1
  expect_match stderr 'tierwised is not installed'
}

test_a_subreaper_is_sent_to_tierwise_record() {
  compile tracing/subreaper.c
  expect_status 0 ./subreaper env LD_PRELOAD="$LIBTRACE" /bin/true
  expect_lines stderr 1
  expect_match stderr 'tierwise record'
  expect_status 0 ./subreaper "$TIERWISE" record -- /bin/true
  dump
  expect_match records '^end exited$'
}

needs_libc_alone_and_exports_hooks_alone() {
  local library=$BUILD/preload/$1/lib$1.so
  objdump -p "$library" | awk '$1 == "NEEDED"' >needed
  expect_no_match needed 'lib[^c]|libc[^.]'
  nm -D --defined-only --just-symbols "$library" | grep -Evx 'madvise|mprotect|clone|_Fork|_exit|syscall' >exported
  expect_lines exported 53
  expect_no_match exported '^_Unwind|^_Z[^nd]|tierwise'
  # Its own containers must not reach the operators that it hooks.
  objdump -R "$library" >bound
  expect_no_match bound ' _Z[nd]'
}
for_each needs_libc_alone_and_exports_hooks_alone trace place

test_the_signal_source_outlasts_a_thread_made_behind_the_hooks() {
  compile corpus/profile_itself_with_small_signal_stack.c
  TIERWISE_SOURCE=signal traced ./profile_itself_with_small_signal_stack
  dump
  # A fifth of its 100 ticks come before the thread.
  (($(count '^sample') > 40))
}
