#pragma once

#include <array>
#include <string>
#include <vector>

#include "features/graphs/graph.hpp"
#include "features/profiles/heaviest_items.hpp"

// A profile keeps the 20 tokens with the largest shares of the feature's summed activation. They come from 256
// candidates, among which is every token with over 0.8% of the sum. Each of the five intervals has its count, its five
// heaviest tokens, and three different contexts that the seed draws.
//
// A feature's words are the whole words at its events, each weighted by the square of the activation. A word is a run
// of letters and digits of one script. In scripts without spaces, a run of over six characters is cut to the token's
// own.

namespace mechgraph {

inline constexpr Index interval_count = 5;

/// A high-norm feature has most of its activation on tokens of high norm. What it responds to is that norm, so the
/// words there do not describe it.
inline bool is_high_norm(float high_norm_share) {
  return high_norm_share > 0.5;
}
inline constexpr const char* high_norm_name = "high-norm tokens";

/// One of the equal parts of a feature's range, from 0 to its highest activation.
struct Interval {
  Index count = 0;
  /// The tokens that the feature fires on at this strength.
  std::vector<Share> tokens;
  /// A few of its activations, drawn by the seed, the strongest first.
  std::vector<Event> drawn;
  bool operator==(const Interval&) const = default;
};

/// A whole word at a feature's events.
struct Word {
  std::string text;
  /// Its part of the events' squared values.
  float share;
  /// The share of the corpus's tokens that lie in this word.
  float in_corpus;
  bool operator==(const Word&) const = default;
};

/// Where a feature fires, over all of its positive activations.
struct Profile {
  Index count = 0;
  float highest = 0;
  /// The part of its summed activation that lies on tokens of high norm.
  float high_norm_share = 0;
  /// What it fires on, and in which documents. The heaviest first.
  std::vector<Share> tokens, labels;
  /// The weakest first.
  std::array<Interval, interval_count> intervals;
  /// Only a feature with a graph has events, and so words.
  std::vector<Word> words;
  bool operator==(const Profile&) const = default;
};

}  // namespace mechgraph
