#include "similarity/implicit_pca.hpp"

#include "job/ranks/partition.hpp"

namespace mechgraph {
namespace {

/// `my_rows` gives this rank's rows of the product.
KernelPca pca_over_ranks(const Communicator& comm, const SymmetricProduct& my_rows, Index size, Index dimensions) {
  // The root alone runs the eigensolver, since nodes that round differently might not end it together. It sends each
  // vector to the others, and then an empty one.
  const auto multiply = [&](std::vector<double> vector) {
    comm.broadcast(vector);
    if (vector.empty()) return vector;
    const Eigen::VectorXd rows = my_rows(Eigen::VectorXd::Map(vector.data(), size));
    return comm.all_gather(std::vector(rows.begin(), rows.end()));
  };
  if (!comm.is_root()) {
    while (!multiply({}).empty()) {
    }
    return {};
  }
  const auto product = [&](const Eigen::VectorXd& vector) -> Eigen::VectorXd {
    return Eigen::VectorXd::Map(multiply({vector.begin(), vector.end()}).data(), size);
  };
  KernelPca result = kernel_pca(product, size, dimensions);
  multiply({});
  return result;
}

/// Collective. The sum of all rows as unit vectors, each times its weight and `scale`. It is in fixed point, since
/// integers add to the same in any order.
std::vector<Index> weighted_sum(const Communicator& comm, const PackedMap& map, Range mine,
                                const Eigen::VectorXd& weights, double scale) {
  std::vector<Index> sums(map.keys());
#pragma omp parallel
  {
    std::vector<Index> own(map.keys());
#pragma omp for nowait
    for (Index row = mine.begin; row < mine.end; ++row) {
      const double weight = weights[row] * map.length(row).factor * scale;
      for (const auto [key, value] : map[row]) own[key] += static_cast<Index>(weight * value);
    }
#pragma omp critical
    std::ranges::transform(sums, own, sums.begin(), std::plus());
  }
  comm.sum_in_place(sums);
  return sums;
}

}  // namespace

KernelPca implicit_pca(const Communicator& comm, const PackedMap& map, Index dimensions) {
  const Range mine = BlockPartition{map.rows(), comm.size()}.range(comm.rank());
  const auto my_rows = [&](const Eigen::VectorXd& vector) {
    // No sum can pass 2^62.
    const double scale = 0x1p62 / std::max(vector.lpNorm<1>(), 1e-200);
    const std::vector<Index> sums = weighted_sum(comm, map, mine, vector, scale);
    const std::vector<double> by_key(sums.begin(), sums.end());
    Eigen::VectorXd product(mine.size());
#pragma omp parallel for
    for (Index row = mine.begin; row < mine.end; ++row) {
      const double sum = sparse_product(map[row], [&](std::int32_t key) { return by_key[key]; });
      product[row - mine.begin] = sum * map.length(row).factor / scale;
    }
    return product;
  };
  return pca_over_ranks(comm, my_rows, map.rows(), dimensions);
}

KernelPca implicit_pca(const Communicator& comm, const Kernel& kernel, Index dimensions) {
  const Range mine = BlockPartition{kernel.rows(), comm.size()}.range(comm.rank());
  const auto my_rows = [&](const Eigen::VectorXd& vector) {
    Eigen::VectorXd product(mine.size());
    kernel.visit_rows(
        mine, [&](Index row, std::span<const float> values) { product[row - mine.begin] = dot(values, vector); });
    return product;
  };
  return pca_over_ranks(comm, my_rows, kernel.rows(), dimensions);
}

}  // namespace mechgraph
