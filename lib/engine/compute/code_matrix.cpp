#include "engine/compute/code_matrix.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/embedding_bag.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/stack.h>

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
  return {at::cat(offsets), at::cat(column(parts, &CodeMatrix::features)), at::cat(column(parts, &CodeMatrix::values)),
          parts.front().is_cut.defined() ? at::stack(column(parts, &CodeMatrix::is_cut)).any() : Tensor()};
}

CodeMatrix CodeMatrix::only(const Tensor& is_kept) const {
  const Tensor kept = is_kept.nonzero().flatten();
  return {at::searchsorted(kept, offsets), features.index_select(0, kept), values.index_select(0, kept)};
}

Tensor CodeMatrix::times(const Tensor& rows) const {
  return sum_rows(rows, features, offsets, values);
}

void CodeMatrix::add_thresholds(const Tensor& thresholds) const {
  values.addcmul_(thresholds.index_select(0, features), values.sign());
}

SparseCodes CodeMatrix::to_host() const {
  return positive_codes(HostCopy({offsets, features.to(at::kInt), values}).wait(),
                        [](std::size_t /*row*/) { return true; });
}

SparseCodes positive_codes(const std::vector<Tensor>& parts, const std::function<bool(std::size_t)>& keeps) {
  const auto offsets = elements<Index>(parts[0]);
  const auto features = elements<FeatureId>(parts[1]);
  const auto values = elements<float>(parts[2]);
  SparseCodes rows;
  rows.values.reserve(values.size());
  for (std::size_t row = 0; row + 1 < offsets.size(); ++row) {
    const Index end = keeps(row) ? offsets[row + 1] : 0;
    for (Index i = offsets[row]; i < end; ++i) {
      if (values[i] > 0) rows.values.push_back({features[i], values[i]});
    }
    rows.end_row();
  }
  return rows;
}

Tensor sum_rows(const Tensor& rows, const Tensor& indices, const Tensor& offsets, const Tensor& weights) {
  return std::get<0>(at::embedding_bag(rows, indices, offsets, /*scale_grad_by_freq=*/false, /*mode=*/0,
                                       /*sparse=*/false, weights, /*include_last_offset=*/true));
}

}  // namespace mechgraph
