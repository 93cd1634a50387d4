// The fast tier of a machine with one kind of memory: transparent huge pages.
#include <sys/mman.h>
#include <sys/prctl.h>

#include "backends/pages.h"
#include "base/error.h"
#include "base/size.h"
#include "plan/toml_file.h"

namespace tierwise::backends {
namespace {

class HugePages final : public Pages {
 public:
  HugePages(bool given_to_all, const ProgramsAdvice& programs)
      : given_to_all_(given_to_all), programs_(programs) {}

  bool mark(Range range) override {
    return programs_.refused.bytes_in(range) == 0 && advise(range, MADV_HUGEPAGE);
  }

  // Advice cannot be withdrawn, only reversed, which must not take away what all memory gets.
  void unmark(Range range) override {
    if (given_to_all_) return;
    programs_.wanted.walk(range, [&](Range piece, bool is_wanted) {
      if (!is_wanted) advise(piece, MADV_NOHUGEPAGE);
    });
  }

  // Only /proc/self/smaps shows advice, and it is far too slow to read.
  bool may_be_marked(std::uintptr_t page) override {
    unsigned char resident = 0;
    return mincore(reinterpret_cast<void*>(page), 1, &resident) == 0;
  }

  bool bind(Range range) override { return mark(range); }
  bool renew(Range range) override { return mark(range); }

  bool evict(Range range) override {
    unmark(range);
    return false;
  }

 private:
  bool advise(Range range, int advice) {
    // Reversed advice splits a mapping too, so every range ever advised counts.
    // Large ones are where the gain is, and the budget bounds how many of them are live.
    const bool large = range.size() >= 2 * MiB;
    if (!large && advised_.count() >= max_ranges && !advised_.touches(range)) return false;
    advised_.add(range);
    return madvise(reinterpret_cast<void*>(range.begin), range.size(), advice) == 0;
  }

  bool given_to_all_;
  const ProgramsAdvice& programs_;
  Intervals advised_;
};

}  // namespace

std::unique_ptr<Pages> open_huge_pages(const ProgramsAdvice& programs) {
  const std::string path = "/sys/kernel/mm/transparent_hugepage/enabled";
  const std::string setting =
      plan::read_file(path, "use a kernel with transparent huge pages, and mount /sys");
  if (setting.find("[never]") != std::string::npos) {
    throw Error("transparent huge pages are disabled", "as root, write madvise to " + path);
  }
  if (prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) == 1) {
    throw Error("transparent huge pages are disabled for this process",
                "start it from one that has not set PR_SET_THP_DISABLE");
  }
  return std::make_unique<HugePages>(setting.find("[always]") != std::string::npos, programs);
}

}  // namespace tierwise::backends
