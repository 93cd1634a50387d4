// Recognises a call stack without unwinding it again.
//
// A walk is decided by the words that it reads: return addresses, and frame pointers where a frame
// depends on one. So a stack that holds the same words, at the same distances from the stack
// pointer, is the same stack. Remembered walks form a tree: where a word differs, its value picks
// the branch. Each word is read only after all before it matched, so no read goes where an
// unwinder's would not.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "preload/isa.h"
#include "preload/observer.h"
#include "preload/table.h"

namespace tierwise::preload {

// The registers of the code that called a hook.
struct Caller {
  std::uintptr_t return_address;
  std::uintptr_t stack_pointer;
  std::uintptr_t frame_pointer;
};

[[gnu::always_inline]] inline Caller current_caller() noexcept {
  return {reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)),
          reinterpret_cast<std::uintptr_t>(__builtin_dwarf_cfa()),
          *static_cast<std::uintptr_t*>(__builtin_frame_address(0))};
}

struct StackWord {
  enum class Kind : std::uint8_t { return_address, stack_address, frame_pointer_register };

  std::uintptr_t expected;
  std::int32_t offset;  // from the caller's stack pointer
  Kind kind;

  [[nodiscard]] std::uintptr_t load(const Caller& caller) const noexcept {
    return *reinterpret_cast<const std::uintptr_t*>(caller.stack_pointer + offset);
  }

  // Stack addresses become relative, so that threads share walks, and are scrambled, so that they
  // do not equal what load() gives.
  [[nodiscard]] std::uintptr_t value(const Caller& caller) const noexcept {
    if (kind == Kind::return_address) return isa::plain_return_address(load(caller));
    const std::uintptr_t address =
        kind == Kind::stack_address ? load(caller) : caller.frame_pointer;
    return (address - caller.stack_pointer) ^ 0xa5c3'96e1'7d2b'f04d;
  }
};

// Where a walk leaves the remembered ones: at `word`, or at one of the `roots`, with another value.
struct Fork {
  const StackWord* word;
  std::uintptr_t value;

  bool operator==(const Fork&) const = default;
  [[nodiscard]] std::uint32_t hash() const noexcept {
    return hash_word(value + (reinterpret_cast<std::uintptr_t>(word) << 8));
  }
};

// The rest of a walk after its fork. Its words follow it in memory.
struct Branch {
  Fork fork;
  std::uint16_t words_before;  // those that lead here, with the fork's
  std::uint16_t word_count;
  Verdict verdict;

  [[nodiscard]] std::uint32_t hash() const noexcept { return fork.hash(); }
  [[nodiscard]] std::span<const StackWord> words() const noexcept {
    return {reinterpret_cast<const StackWord*>(this + 1), word_count};
  }
};

inline constinit Table<const Branch> branches;
inline constinit std::array<std::array<StackWord, 2>, raw(ObjectKind::shared_mmap) + 1> roots{};

// Follows the tree as far as it goes. `unknown` gets the fork that is missing, and the number of
// words up to it.
[[gnu::always_inline]] inline Verdict recall(const Caller& caller, Subject subject,
                                             auto unknown) noexcept {
  Fork fork{&roots[raw(subject.kind)][static_cast<std::size_t>(subject.minor)],
            caller.return_address};
  const Branch* parent = nullptr;
  while (const Branch* const branch =
             branches.find(fork.hash(), [&](const Branch& one) { return one.fork == fork; })) {
    const StackWord* word = branch->words().data();
    const StackWord* const end = word + branch->word_count;
    for (;; ++word) {
      if (word == end) return branch->verdict;
      if (word->load(caller) == word->expected) [[likely]]
        continue;
      fork = {word, word->value(caller)};
      if (fork.value != word->expected) break;
    }
    parent = branch;
  }
  return unknown(fork, parent == nullptr
                           ? 0
                           : parent->words_before + (fork.word - parent->words().data()) + 1);
}

[[gnu::cold]] Verdict learn_stack(Caller caller, Subject subject) noexcept;

// What observer::judge says of the stack above `caller`. Needs load_unwinder(), and a thread that
// was not busy when it entered the hook.
[[gnu::always_inline]] inline Verdict verdict_on(const Caller& caller,
                                                 Subject subject = {}) noexcept {
  return recall(caller, subject,
                [&](Fork /*fork*/, std::size_t /*words*/) { return learn_stack(caller, subject); });
}

// With the frames of the runtimes, which sites leave out.
struct WholeStack {
  std::span<const Frame> frames;
  bool is_complete = false;
};

// Only within observer::judge, for a heap block.
WholeStack stack_being_judged() noexcept;

// Under Exclusive.
void forget_stacks() noexcept;

}  // namespace tierwise::preload
