daemon_needs = [base, sampling, threads, trace]
daemon_parts = declare_dependency(
  dependencies: daemon_needs,
  link_with: static_library('daemon',
    'doors.cpp', 'proc.cpp', 'run.cpp', 'server.cpp', 'session.cpp',
    'shared_memory.cpp', 'transcriber.cpp',
    dependencies: daemon_needs))

# A traced program waits for the daemon to start, and the shared libstdc++ takes long to load.
tierwised = executable('tierwised', 'main.cpp', dependencies: daemon_parts,
  link_args: ['-static-libstdc++', '-static-libgcc'], install: true)
