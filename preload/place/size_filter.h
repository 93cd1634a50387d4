// Which requests are worth a look at their stack. Another input has other sizes, so the filter
// starts wide, and narrows to the traced sizes only for sites that this run has shown to have them.
// Spot checks among the requests that it shuts out widen it again.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "plan/plan.h"
#include "preload/place/routes.h"
#include "preload/place/sizes.h"

namespace tierwise::place {

class SizeFilter {
 public:
  // If not `enabled`, every size passes for ever.
  SizeFilter(const Routing& routing, bool enabled);

  // Any thread may ask. The rest needs the lock.
  [[nodiscard]] bool awaits(SiteIndex site) const {
    return awaited_[site].load(std::memory_order_relaxed);
  }
  // For the site's first request.
  void meet(SiteIndex site, std::uint64_t size);

  // For a chosen site's request that a spot check found shut out.
  void widen(std::uint64_t size);
  // For a small one, where none can be placed. True once for each site that has many.
  bool misses_many(SiteIndex site) { return ++wishes_[site].misses == 4; }

  // Of those that are not small.
  [[nodiscard]] std::uint64_t smallest_request() const {
    return unmet_ != 0 ? smallest_block : smallest_request_;
  }
  [[nodiscard]] BySize<bool> small_sizes() const;

 private:
  struct Wish {
    std::uint64_t least = 0;
    std::size_t first_granules = 0;  // from which on small requests pass
    std::size_t only_granules = 0;   // if the trace saw one small size
    std::uint64_t misses = 0;
  };

  std::vector<Wish> wishes_;
  std::vector<std::atomic<bool>> awaited_;
  std::size_t unmet_ = 0;
  std::uint64_t smallest_request_ = UINT64_MAX;
  BySize<std::uint32_t> wishers_{};
  std::size_t widened_from_ = wishers_.size();  // in granules
};

// Bytes of requests that a thread's filter may shut out before its next spot check.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local std::uint64_t unchecked_bytes = 0;

// The next such gap: 256 KiB on average, and never in step with a loop.
std::uint64_t draw_unchecked_bytes() noexcept;

inline constinit SizeFilter* size_filter = nullptr;  // set before any request is judged

}  // namespace tierwise::place
