#pragma once

#include "compute/tensors.hpp"
#include "features/codes/codes.hpp"

namespace mechgraph {

/// Codes as a sparse matrix [tokens, d_sae] on a device, each row by rising feature id. It may hold zeros, since
/// leaving them out would mean waiting for the device.
struct CodeMatrix {
  static CodeMatrix of(const SparseCodes& codes, const Device& device = {});
  /// The rows of all, in order.
  static CodeMatrix joined(const std::vector<CodeMatrix>& parts);

  /// This times `rows` [d_sae, n].
  Tensor times(const Tensor& rows) const;

  Tensor offsets;   ///< [tokens + 1]
  Tensor features;  ///< [entries]
  Tensor values;    ///< [entries]
};

/// Row i of the result is the sum of weights[j] x rows[indices[j]] over j in [offsets[i], offsets[i + 1]).
Tensor sum_rows(const Tensor& rows, const Tensor& indices, const Tensor& offsets, const Tensor& weights);

}  // namespace mechgraph
