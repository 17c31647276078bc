#pragma once

#include <array>
#include <string>

#include "base/random.hpp"
#include "io/utf8.hpp"

namespace mechgraph {

/// Up to `length` characters: mostly those that formats give a meaning, then any ASCII, then any of Unicode. None is a
/// control character but tab and line feed.
inline std::string random_text(Random& random, Index length) {
  constexpr std::string_view marks = "  \n\t,;\"\"'\\#=:[]{}a1";
  std::string text;
  for (Index left = random.below(length + 1); left > 0; --left) {
    const std::array<Index, 5> choices{marks[random.below(std::ssize(marks))], marks[random.below(std::ssize(marks))],
                                       0x20 + random.below(0x5F), 0xA0 + random.below(0x2000),
                                       0x10000 + random.below(0x100000)};
    text += encode_code_point(static_cast<char32_t>(choices[random.below(std::ssize(choices))]));
  }
  return text;
}

}  // namespace mechgraph
