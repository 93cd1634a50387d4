// What the fuzzer can feed. A target may refuse its input with an Error; anything else that it
// throws is a finding.
#pragma once

#include <filesystem>
#include <source_location>
#include <string_view>

namespace tierwise::fuzz {

void plan_file(std::string_view input);
void tiers_file(std::string_view input);
void locations_file(std::string_view input);
void perf_script(std::string_view input);
void trace_bytes(std::string_view input);
void trace_records(std::string_view input);
void instructions(std::string_view input);
void client(std::string_view input);

// Is emptied for each input.
const std::filesystem::path& folder();
std::filesystem::path write_file(const char* name, std::string_view bytes);

void require(bool holds, std::source_location where = std::source_location::current());

// For what we wrote ourselves, which must not be refused.
auto must_read(auto read) noexcept { return read(); }

}  // namespace tierwise::fuzz
