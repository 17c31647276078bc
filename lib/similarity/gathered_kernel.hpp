#pragma once

#include <vector>

#include "job/ranks/communicator.hpp"
#include "similarity/kernel.hpp"
#include "similarity/neighbors.hpp"

namespace mechgraph {

/// A whole kernel matrix with its neighbours. Filled on the root, and empty on the other ranks.
struct GatheredKernel {
  std::vector<float> matrix;  ///< [N, N]
  NeighborLists neighbors;
};

/// Collective. The ranks compute blocks of rows in turn, and take each row's neighbours while it is in cache. After
/// each cycle the blocks go straight to their place in the root's matrix, so no other rank holds more than one.
GatheredKernel gather_kernel(const Communicator& comm, const Kernel& kernel, Index block = 256);

}  // namespace mechgraph
