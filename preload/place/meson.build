# The bookkeeping, which tests run against imaginary pages.
ledger = declare_dependency(
  dependencies: plan,
  link_with: static_library('ledger', 'host_book.cpp', 'lease.cpp', 'ledger.cpp', 'ledgers.cpp',
    'matcher.cpp', 'pools.cpp', 'routes.cpp', 'shares.cpp', 'size_filter.cpp',
    'spans.cpp', 'subsets.cpp', 'tier.cpp',
    dependencies: plan, cpp_args: preload_args, gnu_symbol_visibility: 'hidden'))

libplace = shared_library('place', hooks,
  'books.cpp', 'census.cpp', 'file_hooks.cpp', 'filed.cpp', 'hooks.cpp', 'missed.cpp', 'observer.cpp',
  'own_malloc.cpp', 'packer.cpp', 'placer.cpp', 'redirection.cpp', 'regions.cpp', 'residency.cpp',
  'settings.cpp', 'statistics.cpp', 'statistics_files.cpp',
  # The C++ driver would add libm, which only discarded code uses and every process would load.
  link_language: 'c',
  link_args: ['-l:libstdc++.a', '-Wl,--gc-sections,--wrap=malloc,--wrap=free'],
  dependencies: [preload, ledger, backends, own_new],
  gnu_symbol_visibility: 'hidden', install: true)
