#include "advisor/refresh/calls.h"

#include <catch2/catch.hpp>
#include <cctype>
#include <string>

using namespace tierwise::advisor;

namespace {

// A function with a character for each line. Stacks pass through the capitals; the same letter in
// lower case is the same text, on a path that the run did not take.
struct Function {
  Function(const std::string& lines, bool has_source) {
    for (const char letter : lines) {
      file.push_back(digest(std::string(1, static_cast<char>(std::toupper(letter)))));
    }
    if (has_source) calls.file = file;
    for (std::uint32_t line = 1; line <= lines.size(); ++line) {
      if (std::isupper(lines[line - 1]) != 0) calls.lines.push_back(call_at(line, calls.file));
    }
  }

  std::vector<Digest> file;
  Calls calls;
};

// Zero if it is not found.
std::uint32_t followed(std::uint32_t line, const std::string& before, const std::string& now,
                       bool has_source = true) {
  return follow(line, Function(before, has_source).calls.lines, Function(now, has_source).calls)
      .value_or(Followed{})
      .line;
}

}  // namespace

TEST_CASE("a line is followed by its text") {
  CHECK(followed(2, "AB", ".AB") == 3);
  CHECK(followed(2, "AB", "BA") == 1);
  CHECK(followed(2, "AB", "AC.B") == 4);
  CHECK(followed(2, "AA", ".A.A") == 4);
  CHECK(digest("  f(a, b);\r") == digest("f(a,b);"));
}

TEST_CASE("an edited line is followed between its old neighbours") {
  CHECK(follow(2, Function("ABC", true).calls.lines, Function(".AXC", true).calls) ==
        Followed{3, Doubt::edited});
  CHECK(followed(2, "ABC", "AXY") == 0);
  CHECK(followed(2, "ABC", "AXYC") == 0);
}

TEST_CASE("a line that is deleted or not reached is not taken for another") {
  CHECK(followed(2, "ABC", "AC") == 0);
  CHECK(followed(2, "ABxC", "AbXC") == 0);
  CHECK(followed(1, "AA", "A") == 0);
}

TEST_CASE("a line is not taken for one with the same text on another path") {
  CHECK(followed(1, "Aa", "aA") == 0);
  CHECK(followed(1, "Aa", ".Aa") == 2);
  CHECK(follow(1, Function("A", true).calls.lines, Function("aA", true).calls) ==
        Followed{2, Doubt::has_lookalikes});
}

TEST_CASE("without the source, a line is followed only if one shift explains its function") {
  CHECK(followed(2, "AB", "AB", false) == 2);
  CHECK(followed(2, "AB", ".AB", false) == 3);
  CHECK(followed(4, "AB.C", "...aB.C", false) == 7);
  CHECK(followed(2, "AB", "XAB", false) == 0);
  CHECK(followed(2, "AB", "A.B", false) == 0);
}
