test('kernel-bench', executable('kernel_bench_test', 'samplers_test.cpp', 'tiers_test.cpp',
  cpp_args: '-DKERNEL_BENCH="@0@"'.format(kernel_bench.full_path()),
  dependencies: [unit, bench_studies], override_options: unit_options),
  depends: kernel_bench, suite: 'unit')
