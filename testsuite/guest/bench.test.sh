# shellcheck shell=bash disable=SC2034
# `tierwise bench` in an emulated machine with three tiers, whose speeds are only advertised.
TIME_LIMIT=400 ALONE=true

test_three_tiers_are_found_and_advisor_accepts_their_file() {
  [[ $(uname -m) == x86_64 ]] || skip "the emulated machine runs x86-64 programs"
  [[ $BUILD != /tmp/* ]] || skip "the guest cannot see a build under /tmp"
  printf '[[tier]]\nname = "dram"\nnodes = [0]\n' | tee own.before >own.toml
  cat >job <<JOB
bench() { '$TIERWISE' bench tiers --memory 4M --repeats 2 "\$@"; }
bench --format json -o tiers.toml >published.json
# Now the firmware says nothing of speeds.
for folder in /sys/devices/system/node/node*/access*; do mount -t tmpfs none \$folder; done
bench -o own.toml >unpublished.txt 2>unpublished.errors
echo \$? >unpublished.status
JOB
  expect_status 0 "$ROOT/testsuite/guest/tiered-guest" sh job

  expect_json published.json '[.tiers[] | [.name, .nodes[]]] == [["hbm", 1], ["dram", 0], ["cxl", 2]]'
  expect_json published.json '[.studies[0].measurements[]
    | select(.metric == "pages placed as asked" and (.subject | test("huge") | not)) | .mean] == [100, 100, 100]'
  expect_match tiers.toml 'those that the machine publishes'
  expect_match unpublished.txt 'node 2 .* triad'
  expect_match unpublished.errors 'own.toml is not written; .* does not say which memory is faster'
  expect_equal "$(<unpublished.status)" 125
  cmp own.before own.toml

  "$TIERWISE" record -- "$BUILD/examples/pagerank" >/dev/null
  expect_status 0 "$ADVISOR" --tiers tiers.toml --format json
  expect_json stdout 'any(.objects[]; .tier == "fast")'
}
