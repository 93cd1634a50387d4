#include <map>
#include <random>

#include "advisor/report/formats.h"
#include "testsuite/unit/advisor/traces.h"

namespace tierwise::advisor {
namespace {

// The plan as libplace.so would read it.
struct Planned {
  Planned(const Scratch& folder, std::uint64_t fast, const std::vector<plan::Tier>& tiers = {},
          Strategy strategy = Strategy::best, double threshold = 0)
      : profile(folder),
        advice(profile,
               place(profile, price_tiers(fast, tiers, profile.peak.bytes), strategy, threshold), 0,
               {}),
        plan(plan::parse_plan(as_plan(advice), "plan")) {}

  [[nodiscard]] const plan::Site* find(std::uint64_t site) const {
    const auto found = std::ranges::find(
        plan.sites, site, [](const plan::Site& one) { return raw(one.frames[0].address); });
    return found == plan.sites.end() ? nullptr : &*found;
  }
  [[nodiscard]] const plan::Site& of(std::uint64_t site) const {
    REQUIRE(find(site) != nullptr);
    return *find(site);
  }
  [[nodiscard]] double covered() const { return advice.placement.covered; }

  Profiled profile;
  Advice advice;
  plan::Plan plan;
};

// Exact samples, evenly on a part of a site's array.
void sweep(Trace& trace, std::uint64_t begin, std::uint64_t size, std::uint64_t count,
           trace::Sample like = {.access = trace::Access::load}) {
  like.weight = 1000;
  for (std::uint64_t sample = 0; sample < count; ++sample) {
    like.address = begin + (size * sample / count);
    trace.write(like);
  }
}

std::vector<plan::Tier> three_tiers(std::uint64_t dram) {
  return {{.name = "hbm", .latency = 130, .bandwidth = 400},
          {.name = "dram", .capacity = dram, .latency = 100, .bandwidth = 100},
          {.name = "cxl", .latency = 300, .bandwidth = 50}};
}

TEST_CASE("two phases share the budget, but not in the baselines") {
  const Scratch folder;
  Trace(folder / "a.trace").array(1, 100 * MiB, 500).free(home_of(1)).array(2, 100 * MiB, 500);
  const Planned best(folder, 110 * MiB);
  CHECK(best.covered() == 1);
  CHECK(best.of(1).quota + best.of(2).quota == 200 * MiB);
  CHECK(best.plan.budgets.at(0).planned == 100 * MiB);
  CHECK(Planned(folder, 110 * MiB, {}, Strategy::misses).covered() == 0.5);
}

TEST_CASE("ranks take turns each in its own part, and other programs share nothing") {
  const Scratch folder;
  for (const char* rank : {"0.trace", "1.trace"}) {
    Trace(folder / rank).array(1, 8 * MiB, 500).free(home_of(1)).array(2, 8 * MiB, 500);
  }
  CHECK(Planned(folder, GiB).plan.budgets.at(0).planned == 16 * MiB);
  Trace(folder / "2.trace").array(3, 4 * MiB, 500);
  CHECK(Planned(folder, GiB).plan.budgets.at(0).planned == 20 * MiB);
}

TEST_CASE("of a skewed array the hot range is placed, and of an even one what fits") {
  const Scratch folder;
  const bool is_skewed = GENERATE(true, false);
  {
    Trace trace(folder / "a.trace");
    sweep(trace.array(1, 256 * MiB, 0), home_of(1), 256 * MiB, 200);
    if (is_skewed) sweep(trace, home_of(1) + (128 * MiB), 32 * MiB, 1800);
  }
  const Planned best(folder, 32 * MiB);
  REQUIRE(best.of(1).parts.size() == 1);
  CHECK(best.of(1).parts[0].begin == Approx(is_skewed ? 0.5 : 0).margin(0.001));
  CHECK(best.of(1).parts[0].end == Approx(is_skewed ? 0.625 : 0.125).margin(0.001));
  CHECK(best.of(1).quota <= 32 * MiB);
  CHECK(best.covered() == Approx(is_skewed ? 0.9125 : 0.125).margin(0.005));
}

TEST_CASE("spare room goes to no data whose gain is within its sampling error") {
  const Scratch folder;
  Trace(folder / "a.trace").array(1, 8 * MiB, 5000).array(2, 256 * MiB, 50).array(3, 4 * MiB, 2);
  const Planned tight(folder, 40 * MiB);
  CHECK(tight.plan.budgets.at(0).planned == 8 * MiB);
  CHECK(tight.of(2).tier == "slow");
  CHECK(tight.of(3).tier == "slow");

  const Planned roomy(folder, 200 * MiB);
  CHECK(roomy.of(2).parts.size() == 1);
  CHECK(roomy.of(3).tier == "slow");
  CHECK(Planned(folder, GiB).plan.budgets.at(0).planned == 264 * MiB);
}

TEST_CASE("a hot range is not padded with the rest of its array, if that has no samples") {
  const Scratch folder;
  {
    Trace trace(folder / "a.trace");
    sweep(trace.array(1, 256 * MiB, 0), home_of(1) + (128 * MiB), 32 * MiB, 1800);
  }
  const std::uint64_t fast = GENERATE(64U, 512U) * MiB;
  CHECK(Planned(folder, fast).of(1).quota == Approx(32 * MiB).margin(16 * KiB));
}

TEST_CASE("a warm array is not cut for less than one sample") {
  const Scratch folder;
  Trace(folder / "a.trace").array(1, 64 * MiB, 800).array(2, 64 * MiB, 200);
  CHECK(Planned(folder, (64 * MiB) + (128 * KiB)).of(2).tier == "slow");
  CHECK(Planned(folder, 65 * MiB).of(2).tier == "fast");
}

TEST_CASE("many objects with a sample each are together worth their room") {
  const Scratch folder;
  {
    Trace trace(folder / "a.trace");
    trace.array(1, MiB, 2850);
    for (std::uint32_t site = 2; site < 152; ++site) trace.array(site, MiB, 1);
  }
  CHECK(Planned(folder, GiB).covered() == Approx(0.995).margin(0.0005));
}

TEST_CASE("a range that the cache holds is not taken for a hot one") {
  const Scratch folder;
  {
    Trace trace(folder / "a.trace");
    sweep(trace.array(1, 256 * MiB, 0), home_of(1), 256 * MiB, 500);
    sweep(trace, home_of(1) + (128 * MiB), 16 * KiB, 2000);
  }
  CHECK(Planned(folder, 32 * MiB).covered() == Approx(0.125).margin(0.005));
}

TEST_CASE("small blocks are divided by their quota, and a mapping not at all") {
  const Scratch folder;
  {
    Trace trace(folder / "a.trace");
    for (std::uint64_t block = 0; block < 16384; ++block)
      trace.allocate(1, GiB + (block * 256), 256);
    trace.sample(GiB, 100).site(2, {2}, ObjectKind::mmap).array(2, 4 * MiB, 900);
  }
  const Planned best(folder, 2 * MiB);
  CHECK(best.of(1).parts.empty());
  CHECK(best.of(1).quota == Approx(2 * MiB).margin(4 * KiB));
  CHECK(best.of(2).tier == "slow");
}

TEST_CASE("streams go to the wide tier, chases to the quick one, and cold data makes room") {
  const Scratch folder;
  {
    Trace trace(folder / "a.trace");
    trace.array(1, 64 * MiB, 300).array(2, 64 * MiB, 0).array(3, 64 * MiB, 0).array(4, 64 * KiB, 0);
    sweep(trace, home_of(2), 64 * MiB, 700, {.access = trace::Access::load, .dependent = true});
  }
  const Planned tight(folder, 64 * MiB, three_tiers((64 * MiB) + (64 * KiB)));
  CHECK(tight.of(1).tier == "fast");
  CHECK(tight.of(2).tier == "dram");
  CHECK(tight.of(3).tier == "slow");
  CHECK(tight.plan.unseen == "dram");
  CHECK(tight.advice.placement.estimated_gain.value_or(0) == Approx(0.3 * 0.75));

  const Planned roomy(folder, GiB, three_tiers(GiB));
  CHECK(roomy.of(1).tier == "fast");
  CHECK(roomy.of(2).tier == "slow");
  CHECK(roomy.plan.budgets.size() == 1);
  CHECK(Planned(folder, GiB).of(2).tier == "fast");
}

TEST_CASE("no more is demoted than the budget needs, and what is written stays") {
  const Scratch folder;
  Trace(folder / "a.trace")
      .array(1, 64 * MiB, 600)
      .array(2, 64 * MiB, 0)
      .array(3, 64 * MiB, 0)
      .sample(home_of(2), 400, trace::Access::store);
  const std::vector<plan::Tier> tiers{{.name = "dram", .load_cost = 1, .store_cost = 1},
                                      {.name = "pmem", .load_cost = 2, .store_cost = 8}};
  const Planned tight(folder, 64 * MiB, tiers);
  CHECK(tight.of(1).tier == "slow");
  CHECK(tight.of(2).tier == "fast");
  CHECK(tight.advice.placement.estimated_gain.value_or(0) == Approx(-0.6));
  CHECK(Planned(folder, 160 * MiB, tiers).of(3).quota == Approx(32 * MiB).epsilon(0.001));
}

TEST_CASE("a threshold bars promotion, and leaves the cost of demotion as it is") {
  const Scratch folder;
  Trace(folder / "a.trace").array(1, 64 * MiB, 800).array(2, 64 * MiB, 120).array(3, 64 * MiB, 80);
  const Planned best(folder, 128 * MiB, three_tiers(64 * MiB), Strategy::best, 0.15);
  CHECK(best.of(1).tier == "fast");
  CHECK(best.of(2).tier == "dram");
  CHECK(best.of(3).tier == "slow");
  CHECK(best.advice.placement.estimated_gain.value_or(0) == Approx((0.8 * 0.75) - 0.08));
  CHECK(Planned(folder, 128 * MiB, three_tiers(64 * MiB), Strategy::misses, 0.15).of(2).tier ==
        "dram");
}

// 32 MiB in blocks of site 1, of which one half is hot.
void write_rows(Trace& trace, std::uint64_t size, bool late) {
  for (std::uint64_t at = 0; at < 32 * MiB; at += size) trace.allocate(1, GiB + at, size);
  sweep(trace, GiB + (late ? 16 * MiB : 0), 16 * MiB, 900);
}

TEST_CASE("a quota covers what the blocks that come first cost") {
  const Scratch folder;
  const std::uint64_t size = GENERATE(1U, 8U) * KiB;
  const bool late = GENERATE(true, false);
  {
    Trace trace(folder / "a.trace");
    write_rows(trace, size, late);
  }
  CHECK(Planned(folder, 16 * MiB).covered() == Approx(late ? 0 : 1).margin(0.03));
  CHECK(Planned(folder, 24 * MiB).covered() == Approx(late ? 0.5 : 1).margin(0.03));
}

TEST_CASE("a quota that would end before its hot blocks leaves the room to others") {
  const Scratch folder;
  {
    Trace trace(folder / "a.trace");
    write_rows(trace.array(2, 16 * MiB, 100), 8 * KiB, true);
  }
  CHECK(Planned(folder, 16 * MiB).covered() == Approx(0.1).margin(0.005));
}

TEST_CASE("a block that replaces another takes its room in a quota") {
  const Scratch folder;
  {
    Trace trace(folder / "a.trace");
    for (std::uint64_t at = 0; at < 32 * MiB; at += KiB) trace.allocate(1, GiB + at, KiB);
    for (std::uint64_t at = 0; at < 32 * MiB; at += KiB)
      trace.free(GiB + at).allocate(1, (2 * GiB) + at, KiB);
    sweep(trace, 2 * GiB, 32 * MiB, 900);
  }
  CHECK(Planned(folder, 16 * MiB).covered() == Approx(0.5).margin(0.03));
}

TEST_CASE("programs that run one after another take turns, unless a child keeps the pages") {
  const Scratch folder;
  Trace(folder / "a.trace").array(1, 32 * MiB, 500).at(2 * second);
  Trace(folder / "b.trace", {.start_time = 3 * second}).array(2, 32 * MiB, 500).at(5 * second);
  const Planned turns(folder, 32 * MiB);
  CHECK(turns.covered() == 1);
  CHECK(turns.plan.budgets.at(0).planned == 32 * MiB);

  Trace(folder / "child.trace",
        {.start_time = second, .parent_trace = "a.trace", .fork_time = second})
      .at(4 * second);
  CHECK(Planned(folder, GiB).plan.budgets.at(0).planned == 64 * MiB);
}

TEST_CASE("children that write to an inherited block hold copies, beside the parent's next one") {
  const Scratch folder;
  const bool writes = GENERATE(true, false);
  Trace(folder / "a.trace")
      .array(1, 8 * MiB, 0)
      .at(2 * second)
      .free(home_of(1))
      .array(2, 8 * MiB, 100)
      .at(4 * second);
  for (const char* child : {"b.trace", "c.trace"}) {
    Trace(folder / child, {.start_time = second, .parent_trace = "a.trace", .fork_time = second})
        .at(3 * second)
        .sample(home_of(1), 100, writes ? trace::Access::store : trace::Access::load);
  }
  const Planned best(folder, GiB);
  CHECK(best.of(1).processes == (writes ? 3 : 1));
  CHECK(best.profile.peak.bytes == (writes ? 24 : 8) * MiB);
  if (writes) CHECK(best.plan.budgets.at(0).planned == 32 * MiB);
}

TEST_CASE("a shared mapping weighs once, however many children write to it") {
  const Scratch folder;
  const bool shared = GENERATE(true, false);
  Trace(folder / "a.trace")
      .site(1, {1}, shared ? ObjectKind::shared_mmap : ObjectKind::mmap)
      .array(1, 12 * MiB, 0)
      .write(trace::Unmapped{RuntimeAddress{home_of(1)}, 4 * MiB})
      .at(4 * second);
  for (const char* child : {"b.trace", "c.trace"}) {
    Trace(folder / child, {.start_time = second, .parent_trace = "a.trace", .fork_time = second})
        .at(3 * second)
        .sample(home_of(1) + (4 * MiB), 100, trace::Access::store);
  }
  const Planned best(folder, GiB);
  CHECK(best.of(1).kind == ObjectKind::mmap);
  CHECK(best.of(1).processes == (shared ? 1 : 3));
  CHECK(best.profile.peak.bytes == (shared ? 12 : 36) * MiB);
  CHECK(best.plan.budgets.at(0).planned == (shared ? 12 : 36) * MiB);
}

TEST_CASE("a shared mapping counts in full, though its parent never touches it and lets it go") {
  const Scratch folder;
  Trace(folder / "a.trace")
      .site(1, {1}, ObjectKind::shared_mmap)
      .array(1, 32 * MiB, 0)
      .at(2 * second)
      .write(trace::Unmapped{RuntimeAddress{home_of(1)}, 32 * MiB})
      .array(2, 8 * MiB, 100)
      .write(trace::Resident{.anonymous_bytes = 8 * MiB})
      .at(4 * second);
  Trace(folder / "b.trace", {.start_time = second, .parent_trace = "a.trace", .fork_time = second})
      .at(3 * second)
      .sample(home_of(1), 100, trace::Access::store)
      .write(trace::Resident{.file_bytes = 32 * MiB});
  const Planned best(folder, GiB);
  CHECK(best.profile.of(1).peak.bytes == 32 * MiB);
  CHECK(best.plan.budgets.at(0).planned == 40 * MiB);
}

TEST_CASE("a hot site that is demoted whole gets a note with the budget that holds it") {
  const Scratch folder;
  {
    Trace trace(folder / "a.trace");
    write_rows(trace.array(2, 64 * MiB, 0), 8 * KiB, false);
  }
  const std::vector<plan::Tier> tiers{{.name = "dram", .load_cost = 1},
                                      {.name = "cxl", .load_cost = 2}};
  const Planned tight(folder, 31 * MiB, tiers);
  REQUIRE(tight.advice.notes.size() >= 1);
  CHECK_THAT(tight.advice.notes.back(), Contains("does not fit; --fast 32M"));
  CHECK(Planned(folder, 32 * MiB, tiers).covered() == 1);
}

using Instant = std::map<std::uint32_t, std::uint64_t>;  // the live bytes of each site

// Arrays and mappings that come and go, some skewed, and some waiting for latency.
std::vector<Instant> write_random_run(const Scratch& folder, std::uint32_t sites,
                                      std::mt19937_64& random) {
  Trace trace(folder / "a.trace");
  std::vector<Instant> instants(1);
  for (std::uint32_t site = 1; site <= sites; ++site) {
    const std::uint64_t size = (1 + (random() % 16)) * MiB;
    const bool is_mapping = random() % 4 == 0;
    trace.site(site, {site}, is_mapping ? ObjectKind::mmap : ObjectKind::heap).array(site, size, 0);
    const trace::Sample like{.access = trace::Access::load, .dependent = random() % 3 == 0};
    sweep(trace, home_of(site), size, random() % 40, like);
    if (random() % 3 == 0) sweep(trace, home_of(site) + (size / 4), size / 4, 60, like);
    instants.back()[site] = size;
    instants.push_back(instants.back());
    const auto gone = static_cast<std::uint32_t>(1 + (random() % site));
    if (const auto block = instants.back().extract(gone)) {
      trace.free(home_of(gone))
          .write(trace::Unmapped{RuntimeAddress{home_of(gone)}, block.mapped()});
    }
  }
  return instants;
}

TEST_CASE(
    "no plan exceeds any tier at any instant, and best lies between the baselines and its bound") {
  std::mt19937_64 random(1);
  for (int round = 0; round < 60; ++round) {
    const Scratch folder;
    const auto sites = static_cast<std::uint32_t>(round == 0 ? 600 : 2 + (random() % 12));
    const std::vector<Instant> instants = write_random_run(folder, sites, random);
    const std::uint64_t fast = random() % (3 * MiB * sites);
    const std::uint64_t dram = 1 + (random() % (3 * MiB * sites));
    for (const auto& tiers : {std::vector<plan::Tier>{}, three_tiers(dram)}) {
      const Planned best(folder, fast, tiers);
      for (const Instant& instant : instants) {
        std::map<std::string, double> loads;
        for (const plan::Site& site : best.plan.sites) {
          const auto live = instant.find(static_cast<std::uint32_t>(raw(site.frames[0].address)));
          if (live == instant.end()) continue;
          double part = site.parts.empty() ? 1 : 0;
          for (const auto& [begin, end] : site.parts) part += end - begin;
          loads[site.tier] += part * static_cast<double>(live->second);
          loads[site.rest] += (1 - part) * static_cast<double>(live->second);
        }
        REQUIRE(loads["fast"] <= static_cast<double>(fast));
        REQUIRE(loads["dram"] <= static_cast<double>(dram));
      }
    }
    for (const CurvePoint& point : sizing_curve(Profiled(folder), 0).points) {
      REQUIRE(point.best >= std::max(point.misses, point.density) - 0.01);
      REQUIRE(std::max({point.best, point.misses, point.density, point.first_come,
                        point.by_size}) <= point.bound + 1e-5);
    }
  }
}

}  // namespace
}  // namespace tierwise::advisor
