#pragma once

#include "parallel/communicator.hpp"
#include "similarity/kernel_pca.hpp"
#include "similarity/neighbors.hpp"

namespace mechgraph {

/// A square kernel whose feature map stays spread over the ranks. No rank ever holds the matrix, nor more of the map
/// than its own rows and one block of others'. Every member is collective, and gives the same bits on any number of
/// ranks.
class DistributedKernel {
 public:
  /// `mine` is this rank's rows, which follow the lower ranks'.
  DistributedKernel(const Communicator& comm, FeatureMap mine, Normalization normalization = Normalization::cosine,
                    Index block = 8192);

  Index size() const { return size_; }
  /// Of every item, on every rank. They are those of the gathered kernel exactly.
  NeighborLists neighbors(Index count = neighbor_count) const;
  /// On the root.
  KernelPca pca(Index dimensions) const;

 private:
  /// Called from all threads at once, with a row of mine and its values from column `first` on.
  using BlockVisitor = std::function<void(Index row, Index first, std::span<const float> values)>;

  /// Every block of columns goes to all ranks in turn.
  void visit_blocks(const BlockVisitor& visit) const;
  /// Both give this rank's rows of the product.
  SymmetricProduct product_by_blocks() const;
  SymmetricProduct product_by_keys() const;

  Communicator comm_;
  FeatureMap mine_;
  Normalization normalization_;
  Index block_;
  Index first_row_ = 0;
  Index size_ = 0;
};

}  // namespace mechgraph
