// What instrumented code calls. The runtime is part of users' C programs: it needs no library but
// libc, keeps errno, and lets the program run on whatever fails.
#pragma once

#include <pthread.h>

#include "compiler-pass/abi.h"

#pragma GCC visibility push(default)
extern "C" {

// Never null.
[[gnu::tls_model("initial-exec")]] extern __thread tierwise::regions::Lookup* __tierwise_lookup;

// These four return whether the code after them is to count.
std::uint64_t __tierwise_enter(tierwise::regions::RegionSite* site);
std::uint64_t __tierwise_enter_main(tierwise::regions::RegionSite* site);
std::uint64_t __tierwise_leave(tierwise::regions::RegionSite* site);
// Ends what has begun since `depth` was taken.
std::uint64_t __tierwise_unwind(std::uint64_t depth);

std::uint64_t __tierwise_depth();
// Makes this thread count for another's region. Returns the depth from before.
std::uint64_t __tierwise_join(tierwise::regions::Lookup* lender);

// For when the function's slot holds other counters.
std::uint64_t* __tierwise_counters(tierwise::regions::FunctionSite* site, std::uint64_t on_stack);

// The function's clone; or else the function, and one more failure.
void* __tierwise_follow(void* function, std::uint64_t* failures);
// The version is that of abi.h and shape.h, so that an older object file does not link.
void __tierwise_register_v1(const tierwise::regions::ClonePair* begin,
                            const tierwise::regions::ClonePair* end);
void __tierwise_unregister(const tierwise::regions::ClonePair* begin,
                           const tierwise::regions::ClonePair* end);

int __tierwise_create_thread(pthread_t* thread, const pthread_attr_t* attributes,
                             void* (*routine)(void*), void* argument, std::uint64_t* failures);
// `state` is the std::unique_ptr that libstdc++ is about to start a thread with.
void __tierwise_wrap_std_thread(void** state, std::uint64_t* failures);
}
#pragma GCC visibility pop
