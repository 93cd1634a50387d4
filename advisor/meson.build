advisor_needs = [terminal, machine, plan, symbols, trace, dependency('nlohmann_json'),
  cpp.find_library('glpk', has_headers: 'glpk.h')]
advisor_steps = declare_dependency(
  dependencies: advisor_needs,
  link_with: static_library('advisor',
    'advise.cpp',
    'knapsack/budget.cpp', 'knapsack/knapsack.cpp', 'knapsack/placement.cpp',
    'knapsack/allotment.cpp', 'knapsack/best.cpp', 'knapsack/curve.cpp', 'knapsack/prices.cpp',
    'knapsack/solver.cpp',
    'peers/allocators.cpp', 'peers/export.cpp', 'peers/import.cpp', 'peers/lines.cpp',
    'peers/locations.cpp', 'peers/tiers.cpp', 'peers/whole_stacks.cpp',
    'profile/launches.cpp', 'profile/ranks.cpp',
    'refresh/calls.cpp', 'refresh/draft.cpp', 'refresh/outline.cpp', 'refresh/redraft.cpp',
    'refresh/refresh.cpp', 'refresh/sources.cpp',
    'perf/join.cpp', 'perf/script.cpp', 'perf/script_line.cpp', 'perf/weighing.cpp',
    'profile/catalog.cpp', 'profile/concurrency.cpp', 'profile/cost.cpp', 'profile/heap.cpp', 'profile/holders.cpp',
    'profile/names.cpp', 'profile/profile.cpp', 'profile/replay.cpp', 'profile/runs.cpp',
    'profile/division.cpp', 'profile/mappings.cpp', 'profile/sites.cpp', 'profile/small_blocks.cpp',
    'profile/moments.cpp', 'profile/sharing.cpp', 'profile/spread.cpp', 'profile/statics.cpp',
    'report/advice.cpp', 'report/csv.cpp', 'report/json.cpp', 'report/plan.cpp', 'report/text.cpp',
    # Replay updates small structs field by field, and a wide load of those waits for the stores.
    cpp_args: '-fno-tree-slp-vectorize',
    dependencies: advisor_needs))

advisor = executable('advisor', 'main.cpp',
  dependencies: [advisor_steps, dependency('CLI11')], install: true)
