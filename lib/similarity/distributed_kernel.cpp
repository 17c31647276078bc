#include "similarity/distributed_kernel.hpp"

#include <boost/unordered/unordered_flat_set.hpp>
#include <cmath>

#include "base/progress.hpp"

namespace mechgraph {
namespace {

/// Collective. The keys of all ranks' maps, rising.
std::vector<std::int64_t> all_keys(const Communicator& comm, const FeatureMap& mine) {
  boost::unordered_flat_set<std::int64_t> own;
  for (const MapEntry& entry : mine.values) own.insert(entry.key);
  std::vector<std::int64_t> keys = comm.all_gather(std::vector(own.begin(), own.end()));
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return keys;
}

}  // namespace

DistributedKernel::DistributedKernel(const Communicator& comm, FeatureMap mine, Normalization normalization,
                                     Index block)
    : comm_(comm), mine_(std::move(mine)), normalization_(normalization), block_(block) {
  const std::vector<Index> rows = comm.all_gather_value(mine_.rows());
  first_row_ = std::reduce(rows.begin(), rows.begin() + comm.rank());
  size_ = std::reduce(rows.begin(), rows.end());
}

void DistributedKernel::visit_blocks(const BlockVisitor& visit) const {
  Progress progress("kernel", "columns", size_);
  for (Index first = 0; first < size_; first += block_) {
    comm_.stop_if_requested();
    FeatureMap share;
    const Index end = std::min(first + block_ - first_row_, mine_.rows());
    for (Index row = std::max<Index>(first - first_row_, 0); row < end; ++row) share.push_back(mine_[row]);
    Kernel(mine_, comm_.all_gather(share), normalization_)
        .visit_rows({0, mine_.rows()}, [&](Index row, std::span<const float> values) { visit(row, first, values); });
    progress.update(first + block_);
  }
}

NeighborLists DistributedKernel::neighbors(Index count) const {
  NeighborLists lists(mine_.rows(), count);
  visit_blocks([&](Index row, Index first, std::span<const float> values) {
    update_nearest(values, first, first_row_ + row, lists[row]);
  });
  lists.values = comm_.all_gather(lists.values);
  return lists;
}

SymmetricProduct DistributedKernel::product_by_blocks() const {
  return [this](const Eigen::VectorXd& vector) {
    Eigen::VectorXd product = Eigen::VectorXd::Zero(mine_.rows());
    visit_blocks([&](Index row, Index first, std::span<const float> values) {
      product[row] += dot(values, vector.segment(first, std::ssize(values)));
    });
    return product;
  };
}

SymmetricProduct DistributedKernel::product_by_keys() const {
  const std::vector<std::int64_t> keys = all_keys(comm_, mine_);
  std::vector<std::int32_t> numbers(mine_.total());
  std::vector<double> factors(mine_.rows());
#pragma omp parallel for
  for (Index row = 0; row < mine_.rows(); ++row) {
    const double length = length_of(mine_[row]);
    factors[row] = length > 0 ? 1 / length : 0;
    for (Index i = mine_.offsets[row]; i < mine_.offsets[row + 1]; ++i) {
      numbers[i] = static_cast<std::int32_t>(std::ranges::lower_bound(keys, mine_.values[i].key) - keys.begin());
    }
  }
  return [this, key_count = keys.size(), numbers = std::move(numbers),
          factors = std::move(factors)](const Eigen::VectorXd& vector) {
    // The sums over the items are in fixed point, since integers add to the same in any order. None can pass 2^62.
    const double scale = 0x1p62 / std::max(vector.lpNorm<1>(), 1e-200);
    std::vector<Index> by_key(key_count);
    for (Index row = 0; row < mine_.rows(); ++row) {
      const double weight = vector[first_row_ + row] * factors[row] * scale;
      for (Index i = mine_.offsets[row]; i < mine_.offsets[row + 1]; ++i) {
        by_key[numbers[i]] += static_cast<Index>(weight * mine_.values[i].value);
      }
    }
    comm_.sum_in_place(by_key);
    Eigen::VectorXd product(mine_.rows());
#pragma omp parallel for
    for (Index row = 0; row < mine_.rows(); ++row) {
      double sum = 0;
      for (Index i = mine_.offsets[row]; i < mine_.offsets[row + 1]; ++i)
        sum += by_key[numbers[i]] * mine_.values[i].value;
      product[row] = sum * factors[row] / scale;
    }
    return product;
  };
}

KernelPca DistributedKernel::pca(Index dimensions) const {
  const SymmetricProduct my_rows = normalization_ == Normalization::cosine ? product_by_keys() : product_by_blocks();
  // The root alone runs the eigensolver, since nodes that round differently might not end it together. It sends each
  // vector to the others, and then an empty one.
  const auto multiply = [&](std::vector<double> vector) {
    comm_.broadcast(vector);
    if (vector.empty()) return vector;
    const Eigen::VectorXd rows = my_rows(Eigen::VectorXd::Map(vector.data(), size_));
    return comm_.all_gather(std::vector(rows.begin(), rows.end()));
  };
  if (!comm_.is_root()) {
    while (!multiply({}).empty()) {
    }
    return {};
  }
  const auto product = [&](const Eigen::VectorXd& vector) -> Eigen::VectorXd {
    return Eigen::VectorXd::Map(multiply({vector.begin(), vector.end()}).data(), size_);
  };
  KernelPca result = kernel_pca(product, size_, dimensions);
  multiply({});
  return result;
}

}  // namespace mechgraph
