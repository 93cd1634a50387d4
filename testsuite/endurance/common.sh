# shellcheck shell=bash
# What the scripts of this folder share, on top of the words of the shell tests.
# shellcheck source=testsuite/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/../harness.sh"
exec {TEST_LOG}>&2
unset LD_PRELOAD TIERWISE_RUN TIERWISE_TRACE TIERWISE_PLAN TIERWISE_STATS
ulimit -c 0

usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}

# library_of trace|place
library_of() { echo "$BUILD/preload/$1/lib$1.so"; }

# The daemons that the programs of this script have started.
daemons() { pgrep --full --runstates D,R,S,T "^[^ ]*tierwised $work/" || true; }

await_daemons() {
  local deadline=$((SECONDS + 60))
  while [[ $(daemons) ]]; do
    ((SECONDS < deadline)) || fail "tierwised does not end"
    sleep 0.02
  done
}

clean_up() {
  local status=$? job
  for job in $(jobs -p); do kill -KILL -- "-$job" "$job" 2>/dev/null || true; done
  daemons | xargs -r kill -KILL 2>/dev/null || true
  if ((status == 0)); then rm -rf "$work"; else echo "its files are in $work" >&2; fi
}

enter_work_folder() {
  work=$(realpath "$(mktemp -d)")
  trap clean_up EXIT
  cd "$work" || exit
}

# make_plan TRACES PLAN BUDGET: which sites draw samples is chance, so all get the fast tier.
make_plan() {
  "$ADVISOR" --fast 1024G -o "$2" "$1" >"$2.report"
  sed -i -e '/^quota =/d' -e "s/^tier = .*/tier = \"fast\"\nquota = \"$3\"/" \
    -e "s/^fast = .*/fast = \"$3\"/" "$2"
}

# Builds ./workload, and tierwise.plan for it. The budget is too small, so that sites compete.
prepare_workload() {
  compile workload.c
  sleep 0.5 | LD_PRELOAD=$LIBTRACE TIERWISE_TRACE=$work/profile ./workload 4 2000 0 >/dev/null
  make_plan profile tierwise.plan "$1"
  export TIERWISE_PLAN=$work/tierwise.plan
}

# expect_all_sizes_placed STATISTICS
expect_all_sizes_placed() {
  expect_json "$1" '[.sites[] | select(.placed_blocks > 0).mean_size]
    | min < 4096 and any(4096 <= . and . < 65536) and max > 131072'
}
