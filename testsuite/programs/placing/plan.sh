# shellcheck shell=bash
# write_plan_for PROGRAM MIN_SIZE BUDGET: a plan, as a user might write it, with one site for all blocks.
write_plan_for() {
  cat >tierwise.plan <<PLAN
version = 1
modules = [
  { name = "$1", build_id = "$(readelf -n "$1" | awk '/Build ID/ { print $3 }')", executable = true },
]
[budget]
fast = "$3"
[[site]]
name = 'all "blocks"'
tier = "Fast"
min_size = "$2"
frames = ""
PLAN
}
