#pragma once

#include "job/ranks/communicator.hpp"
#include "similarity/kernel.hpp"
#include "similarity/kernel_pca.hpp"
#include "similarity/packed_map.hpp"

namespace mechgraph {

// Kernel PCA without the matrix. Both are collective, give the same bits on any ranks and threads, and leave the result
// on the root. Each rank computes a block of the rows of every product.

/// For cosines, whose products go through the feature map.
KernelPca implicit_pca(const Communicator& comm, const PackedMap& map, Index dimensions);

/// For any square kernel. Each product computes all its rows again.
KernelPca implicit_pca(const Communicator& comm, const Kernel& kernel, Index dimensions);

}  // namespace mechgraph
