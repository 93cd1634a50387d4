# shellcheck shell=bash
# Counts of regions on other instruction sets, under qemu-user. See testsuite/cross/regions.
# shellcheck source=testsuite/regions/words.sh
source "$ROOT/testsuite/regions/words.sh"
export TIME_LIMIT=300

bytes_of_regions() { jq --sort-keys 'map_values([.executions, .bytes_read, .bytes_written])' regions.json; }

unvectorised_programs_have_the_bytes_of_x86_64_on() {
  require_plugin
  local target=$1-linux-gnu program
  local flags=(-O2 -fno-vectorize -fno-slp-vectorize -ffp-contract=off)
  printf '#include "%s"\n' "$ROOT"/src/compiler-pass/runtime/*.cpp >runtime.cpp
  "$CLANG" "--target=$target" -std=c++20 -O1 -fno-exceptions -fvisibility=hidden -shared -fPIC \
    -I "$ROOT/src" runtime.cpp -o libtierwise-regions.so
  for program in heap_kernels loops sizes fork; do
    instrument "${flags[@]}" "$MARKED/$program.c"
    count ./app
    bytes_of_regions >expected
    mv output expected_output
    rm -r tierwise-regions
    "$CLANG" "--target=$target" "${flags[@]}" "${REGIONS_CFLAGS[@]}" "$MARKED/$program.c" \
      ./libtierwise-regions.so -o foreign
    count "qemu-${1/powerpc/ppc}" -L "/usr/$target" ./foreign
    cmp output expected_output
    expect_json expected 'any(.[1] > 0)'
    bytes_of_regions | diff - expected >&"$TEST_LOG"
  done
}
for_each unvectorised_programs_have_the_bytes_of_x86_64_on aarch64 riscv64 powerpc64le

test_another_version_of_clang_is_refused() {
  require_plugin
  expect_status 1 clang-22 "${REGIONS_CFLAGS[@]}" -c "$MARKED/triad.c"
  expect_match stderr 'for clang 19, and this is clang 22'
}
