# A path from one install folder to another, so that an installed tree can be moved.
relative = ['realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to']
bindir = get_option('prefix') / get_option('bindir')
libdir = get_option('prefix') / get_option('libdir')
configure_file(output: 'config.h', configuration: {
  'TIERWISE_VERSION': '"@0@"'.format(meson.project_version()),
  'TIERWISE_LIB_TO_BIN': '"@0@"'.format(
    run_command(relative, libdir, bindir, check: true).stdout().strip()),
  'TIERWISE_BIN_TO_LIB': '"@0@"'.format(
    run_command(relative, bindir, libdir, check: true).stdout().strip()),
})

# Needs no shared library but libc, so the preloaded libraries can link it too.
base = declare_dependency(
  include_directories: includes,
  link_with: static_library('base', 'parts.cpp', 'size.cpp',
    include_directories: includes, gnu_symbol_visibility: 'hidden'))

# For the commands.
terminal = declare_dependency(
  dependencies: [base, fmt],
  link_with: static_library('terminal', 'printable.cpp', 'progress.cpp', dependencies: [base, fmt]))
