# libplace.so places with these, and doctor tries them. libnuma and memkind are loaded when needed.
backends = declare_dependency(
  dependencies: plan,
  link_with: static_library('backends', 'file_pages.cpp', 'huge_pages.cpp', 'memkind.cpp',
    'node_pages.cpp', 'sides.cpp',
    dependencies: [plan, dependency('numa').partial_dependency(compile_args: true)],
    cpp_args: '-fno-plt', gnu_symbol_visibility: 'hidden'))
