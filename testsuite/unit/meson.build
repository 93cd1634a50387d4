catch2 = dependency('catch2')
unit = declare_dependency(
  dependencies: [base, catch2],
  link_with: static_library('catch_main', 'main.cpp', dependencies: catch2,
    override_options: ['optimization=0']))

# One folder and one program for each part of the product. Tests build fastest unoptimised.
unit_options = ['optimization=0']
subdir('formats')
subdir('plan')
subdir('machine')
subdir('sampling')
subdir('place')
subdir('symbols')
subdir('advisor')
subdir('tune')
subdir('regions')
subdir('kernel-bench')
