# shellcheck shell=bash
# The AArch64 build under qemu-user. testsuite/cross/run runs these; testsuite/run alone does not.
export TIME_LIMIT=180

SYSROOT=$BUILD/aarch64/sysroot
ARM_BUILD=$BUILD/aarch64/build
QEMU=(qemu-aarch64 -L "$SYSROOT" -cpu 'max,pauth-impdef=on')

cross_compile() { CROSS_PREFIX=aarch64-linux-gnu- compile "$@" --sysroot="$SYSROOT"; }

# qemu-user refuses the clone flags that start the daemon. So a natively traced shell starts one,
# and the emulated program joins its run.
# shellcheck disable=SC2016
TRACED=(env TIERWISE_RUN=emulated TIERWISE_SOURCE=none "LD_PRELOAD=$LIBTRACE"
  bash -c 'unset LD_PRELOAD; "$@"; exit' shell
  "${QEMU[@]}" -E "LD_PRELOAD=$ARM_BUILD/preload/trace/libtrace.so")

placed() {
  printf '[[tier]]\nname = "near"\nnodes = [0]\nbackend = "hugepages"\n' >tiers
  TIERWISE_TIERS=tiers TIERWISE_STATS=stats expect_status 0 \
    "${QEMU[@]}" -E "LD_PRELOAD=$ARM_BUILD/preload/place/libplace.so" "$@"
  expect_lines stderr "${warnings-0}"
}

# plan_of_stacks MODULE...: makes a site, named for its frames, of each line of stdin.
plan_of_stacks() {
  local module index=0 numbering=()
  printf 'version = 1\nmodules = [\n'
  for module; do
    printf '{ name = "%s", build_id = "%s", executable = true },\n' \
      "$module" "$(readelf -n "$module" | awk '/Build ID/ { print $3 }')"
    numbering+=(-e "/^frames/s/$module+/$((index++)):/g")
  done
  printf ']\n[budget]\nfast = "64M"\n'
  sed 's/.*/[[site]]\nname = "&"\ntier = "fast"\nmin_size = 100000\nframes = "&"/' |
    sed "${numbering[@]}"
}

real_stacks_are_recorded_and_matched_with() {
  local flags program=(./known_stacks ./plugin_a.so ./plugin_b.so ./plugin_a.so)
  read -ra flags <<<"$1"
  cross_compile tracing/known_stacks.c "${flags[@]}"
  cross_compile tracing/known_stacks.c "${flags[@]}" -DPLUGIN=200 -shared -fPIC -o plugin_a.so
  cross_compile tracing/known_stacks.c "${flags[@]}" -DPLUGIN=900 -shared -fPIC -o plugin_b.so
  expect_status 0 "${TRACED[@]}" "${program[@]}"
  expect_lines stderr 0
  sort stdout >expected
  "$DUMP_TRACE" tierwise-trace/*.trace | awk '$1 == "allocated" && $4 ~ /^known_stacks/ && $3 >= 100000' >blocks
  cut -d ' ' -f 3,5- blocks | sort >recorded
  expect_lines expected 2700
  diff expected recorded | cut -c 1-300 | head

  # Each stack is a site, which must be matched as often as it was traced.
  cut -d ' ' -f 4- blocks | sort | uniq -c | sed 's/^ *//' | sort >traced
  cut -d ' ' -f 2- traced | plan_of_stacks known_stacks plugin_a.so plugin_b.so >tierwise.plan
  placed "${program[@]}"
  jq -r '.sites[] | select(.allocations > 0) | "\(.allocations) \(.name)"' stats/*.json | sort >matched
  diff traced matched | cut -c 1-300 | head
}
for_each real_stacks_are_recorded_and_matched_with -O2 -O0 '-O2 -fomit-frame-pointer' \
  '-O2 -mbranch-protection=standard'

# The guest's addresses are the emulator's, so the host's perf sees the program's page faults.
test_advisor_makes_a_plan_that_libplace_follows() {
  require_perf
  cross_compile tracing/two_arrays.c
  expect_status 0 perf record -q -N -k mono -e page-faults:u -c 1 -d -- "${TRACED[@]}" ./two_arrays
  perf script --header --ns -F pid,tid,time,period,event,addr,data_src >samples
  expect_status 0 "${QEMU[@]}" "$ARM_BUILD/advisor/advisor" --samples samples --fast 40M --format json
  expect_json stdout '.source == "perf" and
    ([.objects[] | select(.tier == "fast") | .name][:2]
      == ["main (two_arrays.c:20)", "main (two_arrays.c:21)"])'
  placed ./two_arrays
  expect_json stats/*.json '[.sites[] | select(.name | test("^main .two_arrays.c:2[01]"))
    | [.allocations, .mean_size / 1048576]] | sort == [[1, 8], [1, 24]]'
}

# These hooks pass a call on as if the program had made it.
behaves_the_same_traced() {
  local plugin=()
  cross_compile "corpus/$1" -mbranch-protection=standard
  if grep -q 'ifdef PLUGIN' "$PROGRAMS/corpus/$1"; then
    cross_compile "corpus/$1" -DPLUGIN -shared -fPIC -o plugin.so
    plugin=(./plugin.so)
  fi
  "${QEMU[@]}" "./${1%.*}" "${plugin[@]}" >alone 2>&1
  "${TRACED[@]}" "./${1%.*}" "${plugin[@]}" >traced 2>&1
  diff alone traced
}
for_each behaves_the_same_traced new_handler_and_bad_alloc.cpp replace_operator_new.cpp \
  reload_plugin_while_unwinding.cpp share_blocks_with_deepbind_plugin.c free_in_other_threads.c \
  generated_code_calls_malloc.c

# The return address picks the run path, so this fails unless the hook ends in a tail call.
test_dlopen_keeps_the_callers_run_path() {
  mkdir private
  cross_compile tracing/known_stacks.c -DPLUGIN=200 -shared -fPIC -o private/plugin.so
  cross_compile tracing/known_stacks.c "-Wl,--enable-new-dtags,-rpath,$PWD/private"
  expect_status 0 "${TRACED[@]}" ./known_stacks plugin.so
  expect_lines stdout 900
  echo known_stacks+1 | plan_of_stacks known_stacks >tierwise.plan
  warnings=1 placed ./known_stacks plugin.so
  expect_match stderr 'no site of .* matched'
  expect_lines stdout 900
}
