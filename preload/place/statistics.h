// What was placed, written as one JSON file for each process.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "preload/place/census.h"
#include "preload/place/ledgers.h"
#include "preload/place/statistics_files.h"

namespace tierwise::place {

class Statistics {
 public:
  struct Counts {
    std::uint64_t allocations = 0;
    std::uint64_t requested_bytes = 0;
    std::uint64_t placed_blocks = 0;
    std::uint64_t placed_bytes = 0;
    std::uint64_t unfit_blocks = 0;
    std::uint64_t unfit_bytes = 0;
    std::uint64_t demoted_bytes = 0;

    [[nodiscard]] std::uint64_t handled_bytes() const {
      return placed_bytes + unfit_bytes + demoted_bytes;
    }
  };

  Statistics(const Routing& routing, const Ledgers& ledgers);

  // Not so in a child that ran no fork handlers, such as vfork's.
  [[nodiscard]] bool are_written() const;

  void count(SiteIndex site, std::uint64_t size, const Outcome& outcome);
  void add(SiteIndex site, const Counts& more);
  void count_missed_mapping() { ++missed_mappings_; }
  void before_block_ends(SiteIndex site);
  void before_fork();
  void restart_in_child();
  void finish();
  void warn_if_nothing_matched(const char* plan_path) const;

 private:
  void write(bool complete);
  static std::string format(const Counts& counts, std::uint64_t high_water);
  [[nodiscard]] std::string format() const;

  const Ledgers& ledgers_;
  StatisticsFiles files_{/*with_users=*/true};
  Census census_;
  std::vector<std::string> tier_headings_;
  std::vector<std::string> site_headings_;
  std::vector<Counts> sites_;
  std::vector<bool> is_planned_;  // listed, and not cold
  Counts total_;
  std::uint64_t missed_mappings_ = 0;
  std::uint64_t handled_when_written_ = 0;
  pid_t first_process_ = getpid();
  pid_t writer_ = first_process_;
  std::atomic<bool> own_match_ = false;
  std::atomic<bool>* has_matched_ = &own_match_;  // in this process, or one that it forked
};

}  // namespace tierwise::place
