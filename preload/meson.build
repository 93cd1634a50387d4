# Each library compiles `hooks` against its own observer_inline.h.
hooks = files('hooks/malloc.cpp', 'hooks/mappings.cpp', 'hooks/openmp.cpp', 'hooks/operators.cpp',
  'hooks/process.cpp')
# For a library that uses standard containers.
own_new = declare_dependency(sources: 'own_new.cpp',
  link_args: ['-Wl,--wrap=_Znwm,--wrap=_Znam,--wrap=_ZnwmRKSt9nothrow_t',
    '-Wl,--wrap=_ZdlPv,--wrap=_ZdaPv,--wrap=_ZdlPvm,--wrap=_ZdaPvm',
    '-Wl,--wrap=_ZnwmSt11align_val_t,--wrap=_ZdlPvmSt11align_val_t'])

# Hooks rely on tail calls, whatever the build type.
preload_args = ['-O2', '-foptimize-sibling-calls','-fno-plt', '-fno-stack-protector', '-ftls-model=initial-exec']
preload_needs = [
  base, threads, dependency('dl'),
  dependency('libunwind').partial_dependency(compile_args: true, includes: true),
]
preload = declare_dependency(
  dependencies: preload_needs,
  compile_args: preload_args,
  link_whole: static_library('preload',
    'arena.cpp', 'dynamic_symbols.cpp', 'elf_image.cpp', 'exclusive.cpp', 'family.cpp',
    'frame_rule.cpp', 'lifecycle.cpp', 'modules.cpp', 'next.cpp', 'optional_hooks.cpp', 'spawn.cpp',
    'stack_range.cpp', 'stacks.cpp', 'warn.cpp',
    dependencies: preload_needs, cpp_args: preload_args, override_options: ['cpp_eh=none'],
    gnu_symbol_visibility: 'hidden'),
  # Binding now keeps the loader, and its large frames, out of the hooks.
  link_args: ['-static-libstdc++', '-static-libgcc', '-Wl,-z,now,-z,nodelete,-z,separate-code,--exclude-libs,ALL',
    '-Wl,--version-script=' + meson.current_source_dir() / 'hooks/exports.map'])

subdir('trace')
subdir('place')
