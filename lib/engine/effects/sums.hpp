#pragma once

#include <span>

#include "base/types.hpp"

namespace mechgraph {

/// Deals out the places in one array of sums over prompts, which ranks add up and checkpoints store as a whole.
class SumLayout {
 public:
  Range take(Index count) { return {size_, size_ += count}; }
  Index take_one() { return size_++; }
  Index size() const { return size_; }

 private:
  Index size_ = 0;
};

inline std::span<double> part(std::span<double> sums, Range range) {
  return sums.subspan(range.begin, range.size());
}

}  // namespace mechgraph
