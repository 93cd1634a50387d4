# shellcheck shell=bash disable=SC2034
# advisor's plans for lifetimes, parts, larger inputs and both directions, carried out in an emulated
# machine with three tiers.
TIME_LIMIT=400 ALONE=true

# tier NAME NODE LATENCY BANDWIDTH CAPACITY
tier() {
  printf '[[tier]]\nname = "%s"\nnodes = [%d]\nlatency = %d\nbandwidth = "%s"\ncapacity = "%s"\n' "$@"
}

# plan NAME SCENARIO OPTION...
plan() {
  [[ -e $2.trace ]] || TIERWISE_TRACE=$2.trace LD_PRELOAD=$LIBTRACE ./tiering "$2" trace >/dev/null
  "$ADVISOR" "$2.trace" "${@:3}" -o "$1.plan" >/dev/null
}

# with_budget SIZE <PLAN
with_budget() { sed "/^\[budget\]/{n;s/=.*/= '$1'/}"; }

test_plans_share_split_scale_promote_and_demote() {
  [[ $(uname -m) == x86_64 ]] || skip "the emulated machine runs x86-64 programs"
  [[ $BUILD != /tmp/* ]] || skip "the guest cannot see a build under /tmp"
  compile "$ROOT/testsuite/guest/tiering.c"
  { tier dram 0 80 100G 17M && tier cxl 2 250 30G 2G; } >cxl.tiers
  tier hbm 1 60 400G 17M | cat - cxl.tiers >three.tiers

  plan phases phases --fast 110M
  plan skew skew --fast 9M
  plan heats heats --fast 42M
  plan three heats --tiers three.tiers
  with_budget 36M <skew.plan >larger_skew.plan
  with_budget 168M <heats.plan >larger_heats.plan
  with_budget 16M <heats.plan >lowered.plan

  cat >job <<JOB
set -e
echo 0 >/proc/sys/kernel/numa_balancing
run() { TIERWISE_PLAN=\$1.plan LD_PRELOAD='$LIBPLACE' ./tiering \$2 check \$3 >\$1.out; }
run phases phases
run skew skew
run larger_skew skew 4
run larger_heats heats 4
run lowered heats
run three heats
TIERWISE_TIERS=cxl.tiers run heats heats
JOB
  expect_status 0 "$ROOT/testsuite/guest/tiered-guest" sh job
  expect_lines stderr 0
  local name
  for name in *.out; do jq -s add "$name" >"${name%.out}.json"; done

  expect_json phases.json '[.first.hbm, .second.hbm] | min > 0.99'
  for name in skew larger_skew; do
    expect_json $name.json '.hot.hbm > 0.95 and .before.dram > 0.9 and .after.dram > 0.9'
  done
  expect_json larger_heats.json '[.hot.hbm, .warm.hbm, .cold.dram, .unseen.dram] | min > 0.99'
  expect_json lowered.json '[.hot.hbm, .warm.dram] | min > 0.99'
  expect_json three.json '[.hot.hbm, .warm.dram, .cold.cxl, .unseen.cxl] | min > 0.9'
  # 32 MiB are chosen, so 10 of the cold array may stay. It pushes out the unseen one.
  expect_json heats.json '[.hot.dram, .warm.dram, .unseen.cxl] | min > 0.99'
  expect_json heats.json '.cold.dram * 32 | . > 9.5 and . < 10.5'
}
