// Which requests are worth a look at their stack. Another input has other sizes, so the filter
// starts wide, and narrows to the traced sizes only for sites that this run has shown to have them.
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
  };

  std::vector<Wish> wishes_;
  std::vector<std::atomic<bool>> awaited_;
  std::size_t unmet_ = 0;
  std::uint64_t smallest_request_ = UINT64_MAX;
  BySize<std::uint32_t> wishers_{};
};

inline constinit SizeFilter* size_filter = nullptr;  // set before any request is judged

}  // namespace tierwise::place
