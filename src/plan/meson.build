# toml++ is compiled in, so that libplace.so needs no shared C++ library.
tomlplusplus = dependency('tomlplusplus').partial_dependency(includes: true)
plan = declare_dependency(
  dependencies: base,
  link_with: static_library('plan', 'plan.cpp', 'replace.cpp', 'tiers.cpp', 'toml_file.cpp',
    dependencies: [base, tomlplusplus], gnu_symbol_visibility: 'hidden'))
