test('place', executable('place_test', 'ledger_test.cpp', 'ledgers_test.cpp', 'matcher_test.cpp',
  'pools_test.cpp', 'size_filter_test.cpp', 'exclusive_test.cpp', 'lease_test.cpp',
  meson.project_source_root() / 'preload/exclusive.cpp',
  dependencies: [unit, ledger, threads], override_options: unit_options), suite: 'unit')
