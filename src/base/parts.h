// Tierwise's programs and libraries find each other by relative paths, installed or in the build
// tree, so no variable has to be set and two versions never mix.
//
// Hooks use this: no allocation or exceptions.
#pragma once

#include <array>
#include <climits>
#include <cstdint>

namespace tierwise {

enum class Part : std::uint8_t { libtrace, libplace, tierwised, advisor, tierwise, kernel_bench };

using Path = std::array<char, PATH_MAX>;

const char* file_name(Part part) noexcept;

// Sets `found` to the absolute path of `wanted`, given that `own` is the file `own_path`.
bool find_part(Part wanted, Part own, const char* own_path, Path& found) noexcept;

}  // namespace tierwise
