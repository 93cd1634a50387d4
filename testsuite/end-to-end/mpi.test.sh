# shellcheck shell=bash
# Jobs under MPICH's mpirun, with all ranks on this host.

set_up() {
  command -v mpirun.mpich >/dev/null || skip "MPICH is not installed"
  # Through shared memory alone.
  export UCX_TLS=self,sm
}

launch() { mpirun.mpich -launcher fork -localhost localhost "$@"; }

build_job() {
  set_up
  require_samples
  require_huge_pages
  mpicc.mpich -O2 -g "$PROGRAMS/mpi/ranks.c" -o ranks
}

plan_and_place() {
  "$ADVISOR" --fast 34M --format json >report.json 2>notes
  expect_no_match notes 'runs'
  expect_json report.json '.objects[0] | .tier == "fast" and .allocations == 4 and
    .max_size == 8 * 1048576'
  expect_json report.json '[.ranks_that_differ[] | select(.in == "memory") | .rank] == ["2"]'
  "$ADVISOR" --fast 34M >report
  expect_match tierwise.plan '^processes = 4  #'
  expect_match report 'rank 2 \(on .*\) differs: it holds 2[0-9]{2} MiB'

  expect_status 0 launch -n 4 -genv LD_PRELOAD "$LIBPLACE" -genv TIERWISE_STATS stats ./ranks
  expect_equal "$(cat stdout)" "$(cat traced)"
  jq -s . stats/*.json >all.json
  expect_json all.json 'length == 4 and (map(.high_water_bytes) | add <= 34 * 1048576) and
    all(.sites[] | select(.mean_size == 8 * 1048576) | .placed_bytes > 7.9 * 1048576) and
    all(any(.sites[]; .mean_size == 8 * 1048576))'
}

test_a_recorded_job_goes_from_trace_to_placement() {
  build_job
  "$TIERWISE" record -- mpirun.mpich -launcher fork -localhost localhost -n 4 ./ranks >traced
  plan_and_place
}

test_a_job_with_preloaded_ranks_goes_from_trace_to_placement() {
  build_job
  launch -n 4 -genv LD_PRELOAD "$LIBTRACE" ./ranks >traced
  plan_and_place
  expect_json report.json '.processes == 4'
}

# Two names for this host get a proxy each, as two hosts would.
test_launches_in_a_row_never_mix() {
  set_up
  local ranks
  for ranks in 4 2 3; do
    launch -hosts localhost,127.0.0.1 -n "$ranks" -genv LD_PRELOAD "$LIBTRACE" true
    "$ADVISOR" --format json >report.json 2>notes
    expect_json report.json ".processes == $ranks"
  done
  expect_match notes 'newest of 3 runs'
  "$ADVISOR" --format json tierwise-trace/*.trace >report.json 2>notes
  expect_json report.json '.processes == 9'
  expect_match notes 'of 3 different runs'
}

test_a_rank_behind_a_script_is_of_its_launch() {
  set_up
  launch -n 2 sh -c "LD_PRELOAD=$LIBTRACE sleep 0; exit"
  "$ADVISOR" --format json >report.json 2>notes
  expect_json report.json '.processes == 2 and (.run | startswith("hydra-"))'
}
