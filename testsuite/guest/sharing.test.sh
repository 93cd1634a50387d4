# shellcheck shell=bash disable=SC2034
# Processes that share the emulated machine's HBM, as the kernel sees them.
TIME_LIMIT=400 ALONE=true
# shellcheck source=testsuite/programs/placing/plan.sh
source "$PROGRAMS/placing/plan.sh"

test_processes_share_one_budget_and_a_full_tier_spills() {
  [[ $(uname -m) == x86_64 ]] || skip "the emulated machine runs x86-64 programs"
  [[ $BUILD != /tmp/* ]] || skip "the guest cannot see a build under /tmp"
  compile placing/workers.c
  write_plan_for workers 1M 400M
  mv tierwise.plan large.plan
  write_plan_for workers 1M 32M
  printf '[[tier]]\nname = "%s"\nnodes = [%d]\n' hbm 1 dram 0 >tiers

  { declare -p LIBPLACE TIERWISE && cat; } >job <<'JOB'
set -eo pipefail
echo 0 >/proc/sys/kernel/numa_balancing
export TIERWISE_TIERS=tiers
placed() { LD_PRELOAD=$LIBPLACE ./workers "$@"; }
# hold NAME MIB: leaves a stopped process, whose id is $!
hold() {
  LD_PRELOAD=$LIBPLACE ./workers 0 "$2" stop >>"$1" &
  until [[ $(<"/proc/$!/stat") == *') T '* ]]; do sleep 0.05; done
}
end() { { kill -KILL "$@" && wait "$@"; } 2>/dev/null || true; }

# As under a launcher, but one after the other, and with a plan made for one.
ranks=()
for _ in 1 2 3 4; do
  MPI_LOCALNRANKS=4 hold ranks 20
  ranks+=($!)
done
placed 0 20 exit >fifth
end "${ranks[0]}"
placed 0 20 exit >successor
end "${ranks[@]:1}"

# Through pipes, as writers can overwrite each other in the shared folder.
placed 4 20 exit | cat >forked
placed 3 16 inherit | cat >inherited

TIERWISE_PLAN=large.plan hold filler 200
filler=$!
cp large.plan other.plan
"$TIERWISE" run --plan other.plan --stats stats -- ./workers 0 100 free >spilled 2>proof
kill -CONT "$filler"
wait "$filler"

ls /dev/shm >books
chown 12345 /dev/shm/tierwise-*
placed 0 20 exit >squatted 2>complaint
JOB
  expect_status 0 "$ROOT/testsuite/guest/tiered-guest" bash job
  expect_lines stderr 0
  local name
  for name in ranks forked inherited; do jq -s . $name >$name.json; done

  expect_json ranks.json '. == [8, 8, 8, 8]'
  expect_json fifth '. == 0'
  expect_json successor '. == 8'
  expect_json forked.json 'length == 4 and add <= 32 and min >= 6'
  # Each process's figure is rounded up to an eighth.
  expect_json inherited.json 'length == 4 and add < 32.5 and max == 16'

  expect_json filler '. > 190'
  expect_json spilled '. < 56'
  expect_json stats/*.json ".sites[0] | .unfit_bytes == 0 and
    (100 * .resident_bytes / .present_bytes - $(<spilled) | fabs) < 3"
  expect_match proof '^ +1 +100 MiB +0 B +[1-5]?[0-9]% +fast'
  expect_match proof 'of the placed pages were in their tier, which was probably full'

  expect_lines books 1
  expect_json squatted '. == 20'
  expect_lines complaint 1
  expect_match complaint 'cannot use /dev/shm/tierwise-.*: Operation not permitted'
}
