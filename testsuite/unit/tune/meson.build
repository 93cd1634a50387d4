test('tune', executable('tune_test', 'tune_test.cpp',
  dependencies: [unit, tune_logic], override_options: unit_options), suite: 'unit')
