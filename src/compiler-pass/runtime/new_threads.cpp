// A thread that counted code starts works for its starter's region until it ends.
#include <cstdlib>

#include "compiler-pass/runtime/entry_points.h"
#include "compiler-pass/runtime/system.h"

namespace tierwise::regions {
namespace {

// The virtual functions of std::thread::_State, which are part of libstdc++'s ABI.
struct StateMethods {
  void (*destroy)(void*);
  void (*destroy_and_free)(void*);
  void (*run)(void*);
};

struct Start {
  const StateMethods* methods;  // lets it pass for a std::thread::_State
  Lookup* lender;
  void* routine;
  void* argument;
};

// Null if the routine is to start as it would without us.
Start* make_start(const StateMethods* methods, void* routine, void* argument,
                  std::uint64_t* failures) {
  void* clone = __tierwise_follow(routine, failures);
  if (clone == routine) return nullptr;
  const Unnoticed unnoticed;
  auto* start = static_cast<Start*>(std::malloc(sizeof(Start)));
  if (start == nullptr) {
    ++*failures;
  } else {
    *start = {methods, __tierwise_lookup, clone, argument};
  }
  return start;
}

void* run_thread(void* pointer) {
  const Start start = *static_cast<Start*>(pointer);
  std::free(pointer);
  __tierwise_join(start.lender);
  return reinterpret_cast<void* (*)(void*)>(start.routine)(start.argument);
}

const StateMethods& methods_of(void* state) { return **static_cast<const StateMethods**>(state); }

void run_state(void* pointer) {
  const Start& start = *static_cast<Start*>(pointer);
  __tierwise_join(start.lender);
  reinterpret_cast<void (*)(void*)>(start.routine)(start.argument);
}

void free_state(void* pointer) {
  void* state = static_cast<Start*>(pointer)->argument;
  std::free(pointer);
  methods_of(state).destroy_and_free(state);
}

// A state is only ever destroyed by `delete`.
constexpr StateMethods wrapper_methods{nullptr, free_state, run_state};

}  // namespace
}  // namespace tierwise::regions

using namespace tierwise::regions;

int __tierwise_create_thread(pthread_t* thread, const pthread_attr_t* attributes,
                             void* (*routine)(void*), void* argument, std::uint64_t* failures) {
  Start* start = make_start(nullptr, reinterpret_cast<void*>(routine), argument, failures);
  if (start == nullptr) return pthread_create(thread, attributes, routine, argument);
  const int status = pthread_create(thread, attributes, run_thread, start);
  if (status != 0) std::free(start);
  return status;
}

void __tierwise_wrap_std_thread(void** state, std::uint64_t* failures) {
  void* routine = reinterpret_cast<void*>(methods_of(*state).run);
  if (Start* start = make_start(&wrapper_methods, routine, *state, failures)) *state = start;
}
