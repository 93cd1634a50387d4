# shellcheck shell=bash disable=SC2034
# Plans made on this machine, carried out in an emulated one whose node 1 is HBM.
TIME_LIMIT=400 ALONE=true
MIB=1048576

# plan SCENARIO BUDGET: of whole objects, so that none of a cold one fills the budget.
plan() {
  TIERWISE_TRACE=$1.trace LD_PRELOAD=$LIBTRACE ./placement "$1" trace >/dev/null
  "$ADVISOR" "$1.trace" --fast "$2" --strategy misses -o "$1.plan" >/dev/null
}

pages_go_where_the_plan_says_with() {
  [[ $(uname -m) == x86_64 ]] || skip "the emulated machine runs x86-64 programs"
  compile "$ROOT/testsuite/guest/placement.c"
  plan arrays 32M
  plan kinds 32M
  plan oversize 400M
  plan grow 16M
  plan churn 9M
  cat >job <<JOB
set -e
# Both would move pages too.
echo 0 >/proc/sys/kernel/numa_balancing
echo 0 >/proc/sys/vm/compaction_proactiveness
'$TIERWISE' tiers >tiers
./placement arrays check >unplaced.json
for name in arrays kinds oversize grow churn; do
  TIERWISE_BACKEND=$1 TIERWISE_PLAN=\$name.plan TIERWISE_STATS=\$name.stats \\
    LD_PRELOAD='$LIBPLACE' ./placement \$name check >\$name.json
done
JOB
  # The guest has a /tmp of its own, which would hide a build there.
  [[ $BUILD != /tmp/* ]] || skip "the guest cannot see a build under /tmp"
  expect_status 0 "$ROOT/testsuite/guest/tiered-guest" sh job
  expect_lines stderr 0
  expect_equal "$(grep -E '^(name|nodes)' tiers | xargs)" \
    "name = hbm nodes = [1] name = dram nodes = [0] name = cxl nodes = [2]"

  expect_json unplaced.json '.hot + .cold | max == 0'
  expect_json arrays.json '(.hot | min > 0.99) and (.cold | max < 0.001)'
  expect_json arrays.stats/*.json ".backend == \"$1\" and .tier == \"hbm\" and .placed_blocks == 3"
  expect_json kinds.json '[.static, .stack, .mapping, .list] | min > 0.99'
  expect_json kinds.json '.cold_list == 0 and .cold_static < 0.01'
  expect_json oversize.json '.hot > 0.5 and .hot < 0.8'
  expect_json grow.json ".peak / (16 * $MIB) | . > 0.95 and . < 1.05"
  expect_json churn.json ".peak < 1.05 * 9 * $MIB"
  expect_json churn.json ".in_turn | .hot > 0.99 and .migrated <= 9 * $MIB"
  # Following the hot block would move 16 MiB in each of 40 rounds. A page may come in once for
  # nothing; it may return within one budget and 8 MiB a second; and each pushes another out.
  expect_json churn.json ".swapping.hot > 0.45 and
    .swapping.migrated <= 2 * (.visited + (9 + 8 * .swapping.seconds) * $MIB)"
}
for_each pages_go_where_the_plan_says_with nodes memkind
