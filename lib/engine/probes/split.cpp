#include "engine/probes/split.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <random>

namespace mechgraph {
namespace {

// Of each class.
constexpr Index most_trained = 512;
constexpr Index most_tested = 2000;
constexpr Index wanted_tested = 50;

/// As numpy's RandomState.shuffle, whose draws numpy has frozen.
void shuffle_as_numpy(std::vector<Index>& items, std::mt19937& generator) {
  for (std::size_t last = items.size(); last-- > 1;) {
    const std::size_t mask = std::bit_ceil(last + 1) - 1;
    std::size_t chosen = generator() & mask;
    while (chosen > last) chosen = generator() & mask;
    std::swap(items[last], items[chosen]);
  }
}

}  // namespace

ProbeSplit ProbeSplit::of(const std::vector<bool>& is_positive, Index seed) {
  std::array<std::vector<Index>, 2> by_class;
  for (Index i = 0; i < std::ssize(is_positive); ++i) by_class[is_positive[i] ? 0 : 1].push_back(i);
  const Index rarer = std::min(std::ssize(by_class[0]), std::ssize(by_class[1]));
  const Index trained = std::min(most_trained, std::max(rarer - wanted_tested, rarer / 2));
  std::mt19937 generator(static_cast<std::uint32_t>(seed));
  ProbeSplit split;
  for (std::vector<Index>& own : by_class) {
    shuffle_as_numpy(own, generator);
    split.train.insert(split.train.end(), own.begin(), own.begin() + trained);
    own.erase(own.begin(), own.begin() + trained);
  }
  for (std::vector<Index>& rest : by_class) {
    shuffle_as_numpy(rest, generator);
    split.test.insert(split.test.end(), rest.begin(), rest.begin() + std::min(std::ssize(rest), most_tested));
  }
  shuffle_as_numpy(split.train, generator);
  return split;
}

}  // namespace mechgraph
