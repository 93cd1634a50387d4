#include "preload/place/lease.h"

#include <utility>

#include "backends/pages.h"
#include "preload/place/shares.h"

namespace tierwise::place {

bool Lease::Pace::run(bool is_urgent, auto chore) {
  const Nanoseconds start = now();
  if (!is_urgent && start < next_) return false;
  chore();
  next_ = start + std::min(100 * (now() - start), second);
  return true;
}

Lease::Lease(const std::string& path, Terms terms, Complain complain)
    : book_(path),
      terms_(terms),
      complain_(complain),
      spare_(std::min(256 * KiB, terms.budget / 1024)) {
  join(/*is_forked=*/false);
}

void Lease::join(bool is_forked) {
  owner_ = getpid();
  entry_ = book_.join(terms_.name, is_forked);
  if (entry_ == nullptr) failure_ = errno;
}

void Lease::publish(std::uint64_t bytes) {
  bytes_ = bytes;
  // A fork that ran no handlers must not write to its parent's entry.
  if (entry_ != nullptr && owner_ != getpid()) join(/*is_forked=*/true);
  if (entry_ != nullptr) entry_->held = bytes;
}

Lease::Others Lease::survey() const {
  Others others;
  std::uint64_t started = 0;
  book_.visit(terms_.name, [&](const HostBook::Entry& entry) {
    if (&entry == entry_) return;
    const std::uint64_t held = entry.held;
    ++others.count;
    others.held += held;
    others.are_short |= entry.is_short;
    if (entry.is_forked) {
      others.due += held;
    } else {
      ++started;
    }
  });
  others.due = std::max(others.held, others.due + (started * fair_share(others)));
  return others;
}

// Each process beyond those that were expected may want a share too.
std::uint64_t Lease::fair_share(const Others& others) const {
  const std::uint64_t extra = surplus(others.count + 1, terms_.expected);
  if (extra == 0) return terms_.share;
  return round_down(terms_.share / (terms_.sharers + extra) * terms_.sharers,
                    backends::page_size());
}

std::uint64_t Lease::room_beside(std::uint64_t taken, const Others& others) const {
  return std::min(fair_share(others),
                  round_down(surplus(terms_.budget, taken), backends::page_size()));
}

// It takes a system call for each process, so it is done only when they are in the way.
bool Lease::clear_ended() {
  const std::uint64_t ticket = book_.last_ticket();
  return clearing_.run(std::exchange(seen_ticket_, ticket) != ticket,
                       [&] { book_.clear_ended(terms_.name); });
}

void Lease::raise_to(std::uint64_t wanted) {
  wanted = std::min(wanted, terms_.share);
  if (wanted <= bytes_) return;
  const std::uint64_t before = bytes_;
  if (owner_ != getpid()) publish(before);
  if (entry_ == nullptr) {
    bytes_ = wanted;
    if ((errno = std::exchange(failure_, 0)) != 0) complain_(book_.path().c_str());
    return;
  }
  Others others = survey();
  const auto allowed = [&] { return std::clamp(room_beside(others.held, others), before, wanted); };
  const bool cleared = allowed() < wanted && clear_ended();
  if (cleared) others = survey();
  if (allowed() > before) {
    publish(allowed());
    others = survey();
    if (allowed() < bytes_) publish(allowed());
  }
  const bool is_short = bytes_ < std::min(wanted, fair_share(others));
  if (entry_->is_short != is_short) entry_->is_short = is_short;
  if (is_short && cleared) seen_pleas_ = ++book_.pleas();
}

std::optional<std::uint64_t> Lease::take_plea() {
  if (entry_ == nullptr || book_.pleas() == seen_pleas_) return std::nullopt;
  std::optional<std::uint64_t> fair;
  answering_.run(/*is_urgent=*/false, [&] {
    seen_pleas_ = book_.pleas();
    if (!survey().are_short) return;
    book_.clear_ended(terms_.name);
    if (const Others others = survey(); others.are_short) fair = fair_share(others);
  });
  return fair;
}

void Lease::restart_in_child(std::uint64_t inherited) {
  if (entry_ == nullptr) return;
  join(/*is_forked=*/true);
  if (entry_ == nullptr) return;
  Others others = survey();
  if (room_beside(others.due, others) < inherited && clear_ended()) others = survey();
  publish(std::min(inherited, room_beside(others.due, others)));
  others = survey();
  publish(std::min(bytes_, room_beside(others.held, others)));
}

}  // namespace tierwise::place
