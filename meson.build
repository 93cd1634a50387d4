project('tierwise', 'cpp', 'c',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: [
    'cpp_std=c++20', 'c_std=gnu17', 'optimization=2', 'debug=false', 'warning_level=2',
    'werror=true',
  ])

cpp = meson.get_compiler('cpp')
# Records and options are filled by designated initialisers that leave defaults out.
add_project_arguments('-Wno-missing-field-initializers',
  '-ffunction-sections', '-fdata-sections', language: 'cpp')
add_project_link_arguments('-Wl,--gc-sections', language: 'cpp')

includes = include_directories('.', 'src')
threads = dependency('threads')
fmt = dependency('fmt')

subdir('src/base')
subdir('src/trace')
subdir('src/plan')
subdir('src/backends')
subdir('src/machine')
subdir('src/symbols')
subdir('src/sampling')
subdir('preload')
subdir('daemon')
subdir('advisor')
subdir('src/compiler-pass')
subdir('src/cli')
subdir('src/kernel-bench')
subdir('examples')
subdir('testsuite')
