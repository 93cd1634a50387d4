executable('random_program', 'random_program.cpp', dependencies: fmt,
  override_options: ['optimization=0'])
