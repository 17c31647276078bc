#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

inline constexpr Index max_pattern_bytes = 4096;

/// Finds a user's phrase or pattern in texts, which need not be valid UTF-8. All texts together may take only a number
/// of steps that is proportional to their length, so a pattern that backtracks without end is refused.
class SpanFinder {
 public:
  /// In the dialect of PCRE2. If it has a group named `span`, only that part of a match counts.
  static SpanFinder of_pattern(const std::string& pattern);
  /// As it is typed, and not as part of a longer word.
  static SpanFinder of_phrase(const std::string& phrase);

  /// The matches, in bytes, from left to right. None is empty.
  std::vector<Range> find(std::string_view text);

 private:
  struct Matcher;

  std::shared_ptr<Matcher> matcher_;
  std::string phrase_;
};

}  // namespace mechgraph
