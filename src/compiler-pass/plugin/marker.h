// A marker travels from the preprocessor to the IR as a comment in an asm statement, which needs no
// declaration, survives -save-temps, and is harmless if the pass never runs.
#pragma once

#include <llvm/ADT/StringExtras.h>

#include <optional>
#include <string>

namespace tierwise::regions {

struct Marker {
  bool begins = false;
  unsigned pair = 0;  // the same in a region's two markers; an inner region's is greater
  unsigned line = 0;
  std::string file;
  std::string name;

  [[nodiscard]] std::string as_comment() const {
    return "/* tierwise " + std::string(begins ? "begin " : "end ") + llvm::utostr(pair) + " " +
           llvm::utostr(line) + " " + llvm::toHex(file) + " " + llvm::toHex(name) + " */";
  }

  static std::optional<Marker> from_comment(llvm::StringRef text) {
    if (!text.consume_front("/* tierwise ")) return std::nullopt;
    llvm::SmallVector<llvm::StringRef> words;
    text.split(words, ' ');
    Marker marker{.begins = words[0] == "begin"};
    if (words.size() != 6 || words[1].getAsInteger(10, marker.pair) ||
        words[2].getAsInteger(10, marker.line) || !llvm::tryGetFromHex(words[3], marker.file) ||
        !llvm::tryGetFromHex(words[4], marker.name)) {
      return std::nullopt;
    }
    return marker;
  }
};

}  // namespace tierwise::regions
