# tierwise tune. The commands print their figures, so that no test depends on the clock.

write_idle_plan() { printf '%s\n' 'version = 1' 'modules = []' '[budget]' 'fast = "2M"' >"$1"; }

# A command whose figure is 100, or $1 under the plan good.plan, with noise from the number of its
# run. The run of the number $2 sends SIGINT to tune, and then ends well.
write_command() {
  cat >job <<END
#!/bin/bash
echo >>runs
run=\$(wc -l <runs) figure=100
[[ \${TIERWISE_PLAN-} != */good.plan ]] || figure=$1
[[ \${TIERWISE_PLAN-} != */fatal.plan ]] || exit 3
if ((run == ${2-0})); then trap '' INT; kill -INT \$PPID; fi
echo "Rate: \$figure.\$((run * run * 7 % 10))"
END
  chmod +x job
  for plan in good same fatal; do write_idle_plan $plan.plan; done
}

test_identical_configurations_are_no_gain_and_keep_the_old_plan() {
  write_command 100
  echo old >tierwise.plan
  expect_status 0 "$TIERWISE" tune --plan good.plan --plan same.plan --figure Rate: -- ./job
  expect_match stdout '^Verdict: no gain'
  expect_match stdout '^Note: nothing was placed, .* same.plan names'
  expect_equal "$(<tierwise.plan)" old
}

test_a_plan_that_gains_is_confirmed_and_kept() {
  write_command 120
  echo old >tierwise.plan
  expect_status 0 "$TIERWISE" tune --plan same.plan --plan good.plan --plan fatal.plan \
    --figure Rate: --format json -- ./job
  expect_json stdout '.verdict == "gain" and (.confirmation.configurations[1] |
    .name == "good.plan" and (.runs | length) == 9 and
    .interval[0] > 0.18 and .interval[1] < 0.22 and (.delta_fom_per_mib | round) == 10)'
  expect_json stdout '.notes[-1] | test("fatal.plan .* dropped out: the command ended with status 3")'
  cmp tierwise.plan good.plan
  cmp stdout tierwise-tune/1/results.json
  expect_equal "$(<tierwise-tune/1/replaced.plan)" old
}

test_a_figure_may_be_a_cost() {
  write_command 120
  expect_status 0 "$TIERWISE" tune --plan good.plan --figure Rate: --lower-is-better -- ./job
  expect_match stdout '^good.plan .* -1[67]\.[0-9]%'
  expect_match stdout '^Verdict: no gain'
}

test_an_interrupt_leaves_the_rounds_so_far() {
  write_command 120 7
  expect_status 130 "$TIERWISE" tune --plan good.plan --figure Rate: -- ./job
  expect_lines runs 7
  expect_match stdout '^Means of 2 interleaved rounds'
  expect_match stdout '^Interrupted'
  expect_json tierwise-tune/1/results.json '.verdict == "interrupted" and .search.configurations[1].gain > 0.18'
  [[ ! -e tierwise.plan ]]
}

test_each_run_reads_all_of_a_file_on_stdin() {
  write_idle_plan same.plan
  echo 'Rate: 5' >input
  expect_status 0 "$TIERWISE" tune --plan same.plan --figure Rate: --format json -- cat <input
  expect_json stdout '[.search.configurations[].runs[]] == [5, 5, 5, 5, 5, 5]'
}

test_a_slip_costs_at_most_one_run() {
  write_command 100
  expect_status 125 "$TIERWISE" tune --fast 1G,2X -- ./job
  expect_match stderr 2X
  expect_status 125 "$TIERWISE" tune --strategy worst -- ./job
  expect_status 125 "$TIERWISE" tune --plan missing.plan -- ./job
  expect_status 125 "$TIERWISE" tune -o missing/app.plan -- ./job
  expect_match stderr 'missing/app.plan'
  [[ ! -e runs ]]
  expect_status 125 "$TIERWISE" tune --figure Speed: -- ./job
  expect_match stderr "a number after 'Speed:'"
  expect_lines runs 1
  expect_status 125 "$TIERWISE" tune -- false
  expect_match stderr 'ended with status 1'
}

test_a_profiled_program_runs_under_each_strategy_and_baseline() {
  require_huge_pages
  compile profiled_once.c
  TIERWISE_STATS=$PWD/stats expect_status 0 "$TIERWISE" tune --fast 10M --figure Rate: \
    --format json -- ./profiled_once
  expect_json stdout '[.search.configurations[].name] | join(", ") | split(", ") | sort ==
    ["best", "density", "first-come", "misses", "plain", "size-threshold"]'
  expect_json stdout '.notes == [] and all(.search.configurations[1:][]; .budget_bytes == 10485760)'
  jq -s . stats/*.json >placed
  expect_json placed 'all(.high_water_bytes >= 8e6 and .high_water_bytes <= 10485760) and
    ([.[].sites[].name] | index("unseen sites") and index("blocks of 1.00 MiB and more"))'
}
