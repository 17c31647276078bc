#pragma once

#include <vector>

#include "parallel/communicator.hpp"
#include "similarity/cosine_kernel.hpp"
#include "similarity/neighbors.hpp"

namespace mechgraph {

/// On the root. Empty elsewhere.
struct GatheredKernel {
  std::vector<float> matrix;  ///< [N, N]
  std::vector<Neighbors> neighbors;
};

/// Collective. The ranks compute blocks of rows in turn, and take each row's neighbours while it is in cache. After
/// each cycle the blocks go straight to their place in the root's matrix, so no other rank holds more than one.
GatheredKernel gather_kernel(const Communicator& comm, const CosineKernel& kernel, Index block = 128);

}  // namespace mechgraph
