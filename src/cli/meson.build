# Boost.Math is headers alone. dependency('boost') would put the host's headers first in a cross build.
cpp.has_header('boost/math/distributions/students_t.hpp', required: true)
tune_logic = declare_dependency(
  link_with: static_library('tune', 'tune/comparison.cpp', 'tune/contest.cpp', 'tune/figure.cpp',
    dependencies: base))

executable('tierwise',
  'main.cpp', 'advise.cpp', 'environment.cpp', 'process.cpp', 'record.cpp', 'run.cpp', 'tiers.cpp',
  'doctor.cpp', 'doctor_memory.cpp', 'doctor_sources.cpp', 'proof.cpp', 'proof_folder.cpp',
  'tune/configurations.cpp', 'tune/report.cpp', 'tune/runs.cpp', 'tune/tune.cpp',
  dependencies: [dependency('CLI11'), dependency('nlohmann_json'), backends, machine, sampling,
    regions_command, terminal, trace, tune_logic],
  install: true)
