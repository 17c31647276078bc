#pragma once

#include <fstream>
#include <functional>

#include "engine/codes/codes.hpp"

namespace mechgraph {

/// Sparse codes, of which only the last batch is in memory. The others wait in a temporary file without a name.
class CodeSpool {
 public:
  void add(SparseCodes batch);
  /// Visits each token's code, in the order in which they were added.
  void replay(const std::function<void(std::span<const Activation>)>& visit);

 private:
  std::fstream file_;
  Index tokens_in_file_ = 0;
  SparseCodes last_;
};

}  // namespace mechgraph
