if not dependency('catch2', required: get_option('tests')).found()
  subdir_done()
endif

subdir('tools')
subdir('regions')
subdir('unit')
subdir('bench')
subdir('fuzz')
