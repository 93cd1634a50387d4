# shellcheck shell=bash
# Building and running programs with regions. REGIONS_BUILD may name another build of the plugin.

export PKG_CONFIG_PATH=${REGIONS_BUILD:-$BUILD}/src/compiler-pass
MARKED=$PROGRAMS/regions

require_plugin() {
  [[ -f $PKG_CONFIG_PATH/regions-plugin.so ]] || skip "the compiler pass is not built"
  CLANG=$(pkg-config --variable clang tierwise-regions)
  read -ra REGIONS_CFLAGS < <(pkg-config --cflags tierwise-regions)
  read -ra REGIONS_LIBS < <(pkg-config --libs tierwise-regions)
}

# instrument FLAG... SOURCE...: builds ./app, as the manual says to.
instrument() {
  require_plugin
  local clang=$CLANG
  [[ $* != *.cpp* ]] || clang+=++
  "$clang" -o app "${REGIONS_CFLAGS[@]}" "${REGIONS_LIBS[@]}" "$@"
}

# count COMMAND...: leaves its output in `output`, and its regions by name in regions.json.
count() {
  "$@" >output
  summarise
}

summarise() { "$TIERWISE" regions --format json --top 100 | jq '.regions | INDEX(.name)' >regions.json; }

# expect_region NAME FILTER
expect_region() {
  jq --arg name "$1" '.[$name] | del(.blocks)' regions.json >"region $1.json"
  expect_json "region $1.json" "$2"
}

# expect_bytes NAME EXECUTIONS READ WRITTEN
expect_bytes() {
  expect_equal "$1: $(jq -r --arg name "$1" '.[$name] | "\(.executions) \(.bytes_read) \(.bytes_written)"' regions.json)" \
    "$1: $(($2)) $(($3)) $(($4))"
}

# expect_naive_counts FLAG... SOURCE: the program prints the same, and its regions have the same
# counts, as when each access calls a counter. The two share only the optimised IR, with its markers.
expect_naive_counts() {
  instrument "$@"
  count ./app
  "$CLANG" "${REGIONS_CFLAGS[@]}" "$@" -mllvm -tierwise-counters=none -S -emit-llvm -o plain.ll
  awk -f "$ROOT/testsuite/regions/naive.awk" plain.ll >naive.ll
  [[ -f naive_counter.o ]] || gcc -O1 -c "$MARKED/naive_counter.c"
  "$CLANG++" -w naive.ll naive_counter.o -o naive
  ./naive 2>naive.counts | cmp - output
  expect_match naive.counts '^[^ ]+ [1-9]'
  jq -r '.[] | [.name, .executions, .loads, .stores, .bytes_read, .bytes_written, .stack_loads,
      .stack_stores, .stack_bytes_read, .stack_bytes_written] | join(" ")' regions.json |
    sort | diff - <(sort naive.counts) >&"$TEST_LOG"
}
