# Reading counts needs no LLVM.
regions_report = declare_dependency(
  dependencies: terminal,
  link_with: static_library('regions_report',
    'report/flow.cpp', 'report/node.cpp', 'report/recording.cpp', 'report/report.cpp',
    dependencies: terminal))
regions_command = declare_dependency(
  dependencies: regions_report,
  link_with: static_library('regions_command',
    'report/command.cpp', 'report/csv.cpp', 'report/json.cpp', 'report/text.cpp',
    '../symbols/short_name.cpp',
    dependencies: [regions_report, dependency('nlohmann_json')]))

wanted = get_option('compiler-pass')
llvm_config = find_program(get_option('llvm-config'), required: false)
has_llvm = not wanted.disabled() and llvm_config.found()
if has_llvm
  llvm_include = run_command(llvm_config, '--includedir', check: true).stdout().strip()
  llvm_major = run_command(llvm_config, '--version', check: true).stdout().split('.')[0].to_int()
  has_llvm = llvm_major >= 19 and import('fs').exists(llvm_include / 'clang/Lex/Pragma.h')
endif
if not has_llvm
  remedy = 'install llvm-19-dev and libclang-19-dev, or name a later LLVM with -Dllvm-config'
  assert(not wanted.enabled(), 'the compiler pass needs the headers of LLVM and clang; ' + remedy)
  if wanted.auto()
    message('The compiler pass is left out; to build it, ' + remedy)
  endif
  subdir_done()
endif

# The clang that loads the plugin gives it LLVM's symbols.
regions_plugin = shared_module('regions-plugin',
  'plugin/boundaries.cpp', 'plugin/calls.cpp', 'plugin/copies.cpp', 'plugin/counters.cpp',
  'plugin/description.cpp', 'plugin/frontend.cpp', 'plugin/mix.cpp', 'plugin/plugin.cpp',
  'plugin/trips.cpp', 'plugin/version.cpp',
  name_prefix: '',
  include_directories: includes,
  cpp_args: ['-isystem', llvm_include, '-DNDEBUG', '-fno-exceptions', '-fno-rtti',
    '-fvisibility-inlines-hidden'],
  # Its time goes into LLVM's own code, and LLVM's headers take long to optimise.
  override_options: ['optimization=0'],
  install: true, install_tag: 'compiler-pass', install_dir: get_option('libdir') / 'tierwise')

# One for the whole process, however many of its libraries are instrumented.
regions_runtime = shared_library('tierwise-regions',
  'runtime/clones.cpp', 'runtime/events.cpp', 'runtime/file.cpp', 'runtime/lifecycle.cpp',
  'runtime/new_threads.cpp', 'runtime/regions.cpp', 'runtime/system.cpp',
  include_directories: includes,
  cpp_args: ['-fno-exceptions', '-fno-rtti'],
  gnu_symbol_visibility: 'hidden',
  link_language: 'c',
  link_args: ['-Wl,-z,nodelete,-z,now'],
  dependencies: threads,
  soversion: 1,
  install: true, install_tag: 'compiler-pass')

alias_target('compiler-pass', regions_plugin, regions_runtime)
install_data('include/tierwise/regions.h',
  install_tag: 'compiler-pass', install_dir: get_option('includedir') / 'tierwise')

facts = {
  'VERSION': meson.project_version(),
  'LLVM_MAJOR': llvm_major,
  'CLANG': run_command(llvm_config, '--bindir', check: true).stdout().strip() / 'clang',
}
lib_to_include = run_command(relative, libdir, get_option('prefix') / get_option('includedir'),
  check: true).stdout().strip()
configure_file(input: 'tierwise-regions.pc.in', output: 'tierwise-regions.pc',
  configuration: facts + {
    'LIBDIR': '${pcfiledir}/..',
    'INCLUDEDIR': '${libdir}' / lib_to_include,
    'PLUGIN': '${libdir}/tierwise/regions-plugin.so',
  },
  install_tag: 'compiler-pass', install_dir: get_option('libdir') / 'pkgconfig')
# pkg-config prefers this one where it finds both, which is in the build tree.
configure_file(input: 'tierwise-regions.pc.in', output: 'tierwise-regions-uninstalled.pc',
  configuration: facts + {
    'LIBDIR': meson.current_build_dir(),
    'INCLUDEDIR': meson.current_source_dir() / 'include',
    'PLUGIN': regions_plugin.full_path(),
  })
