#include "compute/code_matrix.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/embedding_bag.h>

namespace mechgraph {

CodeMatrix CodeMatrix::of(const SparseCodes& codes, const Device& device) {
  const std::vector<FeatureId> ids = column(codes.values, &Activation::feature);
  return {to_tensor(codes.offsets, device), to_tensor(std::vector<Index>(ids.begin(), ids.end()), device),
          to_tensor(column(codes.values, &Activation::value), device)};
}

CodeMatrix CodeMatrix::joined(const std::vector<CodeMatrix>& parts) {
  if (parts.size() == 1) return parts.front();
  std::vector<Tensor> offsets{parts.front().offsets.narrow(0, 0, 1)};
  Index entries = 0;
  for (const CodeMatrix& part : parts) {
    offsets.push_back(part.offsets.slice(0, 1).add(entries));
    entries += part.values.numel();
  }
  return {at::cat(offsets), at::cat(column(parts, &CodeMatrix::features)), at::cat(column(parts, &CodeMatrix::values))};
}

Tensor CodeMatrix::times(const Tensor& rows) const {
  return sum_rows(rows, features, offsets, values);
}

Tensor sum_rows(const Tensor& rows, const Tensor& indices, const Tensor& offsets, const Tensor& weights) {
  return std::get<0>(at::embedding_bag(rows, indices, offsets, /*scale_grad_by_freq=*/false, /*mode=*/0,
                                       /*sparse=*/false, weights, /*include_last_offset=*/true));
}

}  // namespace mechgraph
