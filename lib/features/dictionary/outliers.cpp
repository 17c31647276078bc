#include "features/dictionary/outliers.hpp"

#include <ATen/ops/linalg_vector_norm.h>

namespace mechgraph {

std::optional<Tensor> ordinary_rows(const Tensor& inputs) {
  constexpr double longest_ordinary = 8;
  const Tensor lengths = at::linalg_vector_norm(inputs, 2, 1);
  // A length that is not finite stays in, to be refused.
  const Tensor is_outlier = lengths.gt(lengths.median().mul(longest_ordinary)).logical_and(lengths.isfinite());
  if (!is_outlier.any().item<bool>()) return std::nullopt;
  return is_outlier.logical_not().nonzero().flatten();
}

}  // namespace mechgraph
