#include "preload/observer.h"

#include <dlfcn.h>
#include <elf.h>

#include "preload/frame_rule.h"
#include "preload/next.h"
#include "preload/stack_range.h"
#include "preload/trace/catalog.h"
#include "preload/trace/early_mappings.h"
#include "preload/trace/recorder.h"
#include "preload/trace/recording.h"
#include "preload/trace/signal_sampler.h"
#include "preload/warn.h"

namespace tierwise::preload::observer {

namespace {

// A module whose malloc comes before ours, so that the program's calls never reach us.
const Module* allocator_ahead() {
  void* const first = dlsym(RTLD_DEFAULT, "malloc");
  const Module* const module = module_of(first);
  if (module == nullptr || module->is_ours) {
    return nullptr;
  }
  // An executable that takes malloc's address has a stub that stands for it.
  Dl_info unused;
  const Elf64_Sym* symbol = nullptr;
  dladdr1(first, &unused, reinterpret_cast<void**>(const_cast<Elf64_Sym**>(&symbol)),
          RTLD_DL_SYMENT);
  return symbol != nullptr && symbol->st_shndx != SHN_UNDEF ? module : nullptr;
}

}  // namespace

void start() noexcept {
  allocator_tells_sizes = module_of(next.malloc_usable_size) == module_of(next.malloc);
  site_with(ObjectKind::allocator, {});
  ThreadLog* const log = load_unwinder() && start_recording() ? thread_log() : nullptr;
  record_early_mappings(log);
  if (log == nullptr) return;
  record_range(*log, judge(ObjectKind::stack, main_stack_frames), main_stack());
  if (const Module* const ahead = allocator_ahead()) {
    warn("the trace may miss heap blocks, as the malloc of %s comes before ours; %s", ahead->name,
         ahead->id == ModuleId::executable ? "link the allocator as a shared library"
                                           : "put libtrace.so first in LD_PRELOAD");
  }
}

void module_loaded(const Module& /*module*/) noexcept {
  if (ThreadLog* const log = thread_log()) announce_modules(*log);
}

void module_unloaded(const Module& module) noexcept {
  if (ThreadLog* const log = thread_log()) announce_unloading(*log, module);
}

bool wants_more_frames(Subject subject, std::span<const Frame> frames) noexcept {
  return site_wants_more_frames(subject, frames.size());
}

Verdict judge(ObjectKind kind, std::span<const Frame> frames) noexcept {
  return static_cast<Verdict>(site_with(kind, frames));
}

void before_thread() noexcept { keep_signal_handler(); }

void loader_allocates() noexcept { keep_signal_handler(); }

// A thread that never allocates must be sampled too.
void thread_starts(Verdict verdict, Range stack) noexcept {
  ThreadLog* const log = thread_log();
  if (log == nullptr) return;
  if (stack.size != 0) record_range(*log, verdict, stack);
  log->control->threads_started.fetch_add(1);
  if (log->control->ring_for_threads.exchange(false)) log->control->ring();
}

void hooks_will_be_bypassed() noexcept {
  if (ThreadLog* const log = thread_log()) log->append(channel::Kind::hooks_bypassed, 0);
}

void before_fork() noexcept { prepare_to_fork(); }

void after_fork_in_parent() noexcept {}

void after_fork_in_child() noexcept { restart_in_child(); }

void at_exit() noexcept { finish_recording(); }

}  // namespace tierwise::preload::observer
