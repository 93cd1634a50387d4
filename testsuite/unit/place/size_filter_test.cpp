#include "preload/place/size_filter.h"

#include <catch2/catch.hpp>

using namespace tierwise;
using namespace tierwise::place;

namespace {

SizeFilter filter_for(std::initializer_list<std::uint64_t> traced_sizes) {
  Routing routing;
  for (const std::uint64_t size : traced_sizes) {
    routing.sites.push_back({.min_size = size, .max_size = size});
    routing.routes.emplace_back();
  }
  return {routing, /*enabled=*/true};
}

}  // namespace

TEST_CASE("the size filter narrows only when every site has shown its size") {
  SizeFilter filter = filter_for({16 * MiB, 64 * MiB});
  filter.meet(0, 16 * MiB);
  CHECK(filter.smallest_request() == smallest_block);
  const std::uint64_t size = GENERATE(256 * KiB, 256 * MiB);
  filter.meet(1, size);
  CHECK(filter.smallest_request() == std::min(size / 16, MiB));
  CHECK(std::ranges::count(filter.small_sizes(), true) == 0);
}

TEST_CASE("a small size that grew with the input passes, and one that stayed passes alone") {
  SizeFilter grown = filter_for({800});
  CHECK(grown.small_sizes()[granules_in(3200)]);
  grown.meet(0, 3200);
  CHECK(grown.small_sizes()[granules_in(3200)]);

  SizeFilter same = filter_for({800});
  same.meet(0, 800);
  CHECK(same.small_sizes()[granules_in(800)]);
  CHECK(std::ranges::count(same.small_sizes(), true) == 1);
}

TEST_CASE("a size that a spot check found passes for good") {
  SizeFilter filter = filter_for({64 * MiB, 800});
  filter.widen(48);
  filter.meet(0, 64 * MiB);
  filter.meet(1, 800);
  CHECK(filter.small_sizes()[granules_in(48)]);

  SizeFilter large = filter_for({64 * MiB});
  large.meet(0, 64 * MiB);
  large.widen(MiB);
  CHECK(large.smallest_request() == 64 * KiB);
  CHECK(std::ranges::count(large.small_sizes(), true) == 0);
}
