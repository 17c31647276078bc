#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

namespace mechgraph {

/// Which of a motif's items match at a token: a bit for each, in their order.
using Matches = std::uint32_t;

/// The tokens at which the same items match. A motif predicts one value for them all.
struct Stratum {
  Matches matches = 0;
  /// The number of these tokens, and the sum of their activations.
  double tokens = 0, sum = 0;
};

/// Adds strata to a list as they turn up, and gives each its place there. The first has no matches. A small table in
/// front of the map answers for nearly all tokens.
class StratumNumbers {
 public:
  explicit StratumNumbers(std::vector<Stratum>& strata) : strata_(&strata) { recent_.fill({0, look_up(0)}); }

  std::int32_t operator()(Matches matches) {
    std::pair<Matches, std::int32_t>& entry = recent_[(matches * 0x9E3779B1U) >> 21];
    if (entry.first != matches) entry = {matches, look_up(matches)};
    return entry.second;
  }

 private:
  [[gnu::noinline]] std::int32_t look_up(Matches matches) {
    const auto [entry, is_new] = all_.try_emplace(matches, std::ssize(*strata_));
    if (is_new) strata_->push_back({matches});
    return entry->second;
  }

  std::vector<Stratum>* strata_;
  boost::unordered_flat_map<Matches, std::int32_t> all_;
  std::array<std::pair<Matches, std::int32_t>, 2048> recent_;
};

}  // namespace mechgraph
