# shellcheck shell=bash disable=SC2034
# An emulated machine with two sockets: DRAM 0 and 1, their HBM 2 and 3, and an NVDIMM as node 4.
TIME_LIMIT=400 ALONE=true

# plan BUDGET [SITE...]: each SITE holds keys of a site that matches every stack.
plan() {
  echo "version = 1"
  echo "modules = [{ name = 'sockets', executable = true, build_id = '$(
    readelf -n sockets | awk '/Build ID/ { print $3 }')' }]"
  echo "budget = { fast = '$1' }"
  (($# == 1)) || echo "site = [$(printf "{ frames = '', %s }, " "${@:2}")]"
}

test_pages_stay_near_their_threads_and_within_cpusets_and_policies() {
  [[ $(uname -m) == x86_64 ]] || skip "the emulated machine runs x86-64 programs"
  [[ $BUILD != /tmp/* ]] || skip "the guest cannot see a build under /tmp"
  compile "$ROOT/testsuite/guest/sockets.c"
  plan 16M "tier = 'fast'" >all.plan
  plan 16M "tier = 'fast', min_size = '1M'" "tier = 'fast', kind = 'mmap'" >large.plan
  plan 16M "tier = 'pmem', min_size = '1M'" >pmem.plan
  plan 1M >cold.plan
  echo 'pack_small = false' | cat large.plan - >unpacked.plan
  printf '[[tier]]\nname = "dram"\nnodes = [0, 1]\n[[tier]]\nname = "pmem"\nbackend = "dax_kmem"\n' \
    >kmem.tiers

  cat >job <<JOB
set -e
echo 0 >/proc/sys/kernel/numa_balancing
echo never >/sys/kernel/mm/transparent_hugepage/enabled
'$TIERWISE' tiers >tiers
export TIERWISE_TIERS=tiers
# run NAME PLAN SCENARIO [LAUNCHER...]
run() {
  name=\$1 plan=\$2 scenario=\$3 && shift 3
  TIERWISE_PLAN=\$plan.plan "\$@" env LD_PRELOAD='$LIBPLACE' ./sockets \$scenario >\$name.out 2>\$name.err
}
run threads all threads
run memkind all threads env TIERWISE_BACKEND=memkind MEMKIND_HBW_NODES=2,3
run moves unpacked moves
run own large own
run membind large one numactl --membind=0,3
run interleave large one numactl --interleave=0-3
run excluded large one numactl --preferred=1
run kmem pmem one env TIERWISE_BACKEND=dax_kmem TIERWISE_STATS=stats
run demoted cold one env TIERWISE_TIERS=kmem.tiers

mount -t cgroup2 none /sys/fs/cgroup
echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/job
echo 0,3 >/sys/fs/cgroup/job/cpuset.mems
echo \$\$ >/sys/fs/cgroup/job/cgroup.procs
'$TIERWISE' tiers >cpuset.tiers
run cpuset large one
JOB
  TIERED_GUEST_SOCKETS=2 expect_status 0 "$ROOT/testsuite/guest/tiered-guest" sh job
  expect_lines stderr 0
  expect_equal "$(grep -E '^(name|nodes)' tiers | xargs)" \
    "name = hbm nodes = [2, 3] name = dram nodes = [0, 1] name = pmem nodes = [4]"
  expect_equal "$(grep -E '^(name|nodes)' cpuset.tiers | xargs)" \
    "name = hbm nodes = [3] name = dram nodes = [0]"
  local name
  for name in *.out; do jq -s add "$name" >"${name%.out}.json"; done
  cat ./*.err >errors
  expect_lines errors 1

  expect_json threads.json '[.half0[2], .half1[3], .small0[2], .small1[3]] | min > 0.99'
  expect_json memkind.json '[.half0[2], .half1[3]] | min > 0.99'
  expect_json moves.json '[.entered[3], .left[1]] | min > 0.95'
  expect_json own.json '[.bound[1], .before[2], .after[1]] | min > 0.99'
  expect_json membind.json '.block[3] > 0.99'
  expect_json interleave.json '[.block[2], .block[3]] | min > 0.49'
  expect_json excluded.json '.block[1] > 0.99'
  expect_match excluded.err "memory policy leaves out a tier's nodes \(2,3\); .*numactl"
  expect_json cpuset.json '.block[3] > 0.99'
  expect_json kmem.json '.block[4] > 0.99'
  expect_json stats/*.json '.tiers[-1].backend == "dax_kmem" and .placed_blocks == 1'
  expect_json demoted.json '.block[4] | . > 0.7 and . < 0.8'
}
