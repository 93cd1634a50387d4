test('regions', executable('regions_test', 'report_test.cpp',
  dependencies: [unit, regions_report], override_options: unit_options), suite: 'unit')
