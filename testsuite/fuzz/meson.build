fuzz_targets = files('main.cpp', 'daemon.cpp', 'texts.cpp', 'traces.cpp')
fuzz_needs = [advisor_steps, daemon_parts]

# testsuite/fuzz/run has a build of its own, in which the whole product is instrumented.
if get_option('b_sanitize') != 'none'
  if cpp.get_id() == 'clang'
    executable('fuzz', fuzz_targets, dependencies: fuzz_needs, link_args: '-fsanitize=fuzzer')
  endif
  subdir_done()
endif

clang = find_program('clang++-19', required: false)
if meson.is_cross_build() or host_machine.cpu_family() != 'x86_64' or not clang.found()
  subdir_done()
endif
runtimes = []
foreach name : ['fuzzer', 'asan_static', 'asan', 'asan_cxx']
  runtimes += run_command(clang, '-print-file-name=libclang_rt.@0@-x86_64.a'.format(name),
    check: true).stdout().strip()
endforeach
if not import('fs').is_file(runtimes[0])
  subdir_done()
endif

ccache = find_program('ccache', required: false)
compile = [clang, '-std=c++20', '-O1', '-gline-tables-only', '-fPIE', '-w',
  '-I' + meson.project_source_root(), '-I' + meson.project_source_root() / 'src', '-Isrc',
  '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']
if ccache.found()
  compile = [ccache] + compile
endif

# Here only the readers are instrumented. The linker takes the rest from the usual libraries.
readers = [
  'src/base/size', 'src/plan/plan', 'src/plan/tiers', 'src/plan/toml_file', 'src/trace/reader',
  'advisor/peers/lines', 'advisor/peers/locations', 'advisor/peers/tiers',
  'advisor/perf/script', 'advisor/perf/script_line', 'advisor/profile/replay',
  'src/sampling/x86_64/instruction', 'src/sampling/x86_64/listing', 'src/sampling/x86_64/routine',
  'daemon/session', 'daemon/transcriber']
instrumented = []
foreach reader : readers
  object = reader.underscorify() + '.o'
  instrumented += custom_target(object, input: meson.project_source_root() / reader + '.cpp',
    output: object, depfile: object + '.d',
    command: [compile, '-fsanitize=address,undefined,fuzzer-no-link', '-fno-sanitize-recover=all'])
endforeach
executable('fuzz', fuzz_targets, instrumented, dependencies: fuzz_needs,
  override_options: unit_options, export_dynamic: true,
  link_args: ['-Wl,--whole-archive', runtimes, '-Wl,--no-whole-archive'])

rings = []
foreach source : ['testsuite/fuzz/rings', 'preload/trace/thread_log']
  object = source.underscorify() + '.o'
  rings += custom_target(object, input: meson.project_source_root() / source + '.cpp',
    output: object, depfile: object + '.d', command: [compile, '-fsanitize=thread'])
endforeach
custom_target('rings', input: rings, output: 'rings', build_by_default: true,
  command: [clang, '-fsanitize=thread', '@INPUT@', '-o', '@OUTPUT@'])
