// Takes the fuzzer's bytes as a series of choices. Past their end, each is 0.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace tierwise::fuzz {

class Choices {
 public:
  explicit Choices(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  std::string_view bytes(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void overwrite(void* target, std::size_t size) {
    bytes(size).copy(static_cast<char*>(target), size);
  }

  // `limit` is at most 256.
  std::size_t below(std::size_t limit) {
    return empty() ? 0 : static_cast<std::uint8_t>(bytes(1)[0]) % limit;
  }

  // Small numbers, round ones and those at the edge of a width are likelier than the rest.
  std::uint64_t number() {
    const std::size_t form = below(256);
    if (form < 128) return form % 8;
    if (form < 192) return std::uint64_t{below(256)} << (form % 64);
    if (form < 255) return UINT64_MAX >> (form % 64);
    std::uint64_t any = 0;
    overwrite(&any, sizeof any);
    return any;
  }

 private:
  std::string_view rest_;
};

}  // namespace tierwise::fuzz
