// The bytes of one tier's budget that this process may hold just now.
//
// Invariant: the leases on a host add up to no more than the budget. Each process writes what it
// takes before it reads what the others have, so of two that race, at least one sees both.
#pragma once

#include <optional>

#include "base/clock.h"
#include "preload/place/host_book.h"

namespace tierwise::place {

class Lease {
 public:
  struct Terms {
    std::uint64_t name = 0;  // the same in all processes that share the budget
    std::uint64_t budget = 0;
    std::uint64_t share = 0;     // the most that the plan gives a process,
    std::uint32_t sharers = 1;   // if so many hold one,
    std::uint32_t expected = 1;  // out of so many that run
  };
  // Called with errno set, when the lease is first needed and the book cannot be had. The whole
  // share is granted then.
  using Complain = void (*)(const char* path);

  Lease(const std::string& path, Terms terms, Complain complain);

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

  // Takes as much of `wanted` as is free, and fair.
  void raise_to(std::uint64_t wanted);
  // Gives back what is not held.
  void settle(std::uint64_t held) {
    if (held > bytes_ || bytes_ - held > spare_) publish(held);
  }
  // Our fair share, if another process has fallen short of its own since the last call.
  std::optional<std::uint64_t> take_plea();
  // A child may be about to exec, so it gets only what no process that was started could want.
  void restart_in_child(std::uint64_t inherited);

 private:
  struct Others {
    std::uint64_t held = 0;
    std::uint64_t due = 0;  // with the shares that they have yet to take
    std::uint32_t count = 0;
    bool are_short = false;
  };

  // Spends about a hundredth of the time on a chore that could be done at every call.
  class Pace {
   public:
    bool run(bool is_urgent, auto chore);

   private:
    Nanoseconds next_ = 0;
  };

  void join(bool is_forked);
  void publish(std::uint64_t bytes);
  [[nodiscard]] Others survey() const;
  [[nodiscard]] std::uint64_t fair_share(const Others& others) const;
  [[nodiscard]] std::uint64_t room_beside(std::uint64_t taken, const Others& others) const;
  bool clear_ended();

  HostBook book_;
  Terms terms_;
  Complain complain_;
  std::uint64_t spare_;  // kept, so that a block that comes and goes does not trouble the book
  HostBook::Entry* entry_ = nullptr;
  pid_t owner_ = 0;
  int failure_ = 0;  // an errno that has yet to be told
  std::uint64_t bytes_ = 0;
  std::uint64_t seen_ticket_ = 0;
  std::uint64_t seen_pleas_ = 0;
  Pace clearing_;
  Pace answering_;
};

}  // namespace tierwise::place
