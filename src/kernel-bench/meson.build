# Only the kernels are timed, so the rest is compiled for a quick build.
quick_build = ['optimization=1']
bench_needs = [backends, machine, sampling, terminal, trace]
bench_kernels = static_library('bench_kernels', 'tiers/loops.cpp',
  host_machine.cpu_family() == 'x86_64' ? 'samplers/kernels_x86_64.S' : 'samplers/kernels_other.cpp',
  # A loop across two lines of code would measure the CPU's front end too.
  cpp_args: '-falign-loops=64', dependencies: base, override_options: ['optimization=3'])

bench_studies = declare_dependency(
  dependencies: bench_needs,
  link_with: static_library('bench_studies', 'host.cpp', 'tables.cpp',
    'samplers/attribution.cpp', 'samplers/counting.cpp', 'samplers/instrument.cpp',
    'samplers/observe.cpp', 'samplers/overhead.cpp', 'samplers/rating.cpp', 'samplers/subject.cpp',
    'tiers/order.cpp', 'tiers/speeds.cpp', 'tiers/study.cpp',
    link_with: bench_kernels, dependencies: bench_needs, override_options: quick_build))

kernel_bench = executable('kernel-bench', 'main.cpp', 'json.cpp', 'options.cpp',
  dependencies: [bench_studies, dependency('nlohmann_json')], override_options: quick_build,
  install: true)
