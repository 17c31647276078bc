#pragma once

#include <functional>

#include "engine/codes/codes.hpp"
#include "engine/compute/tensors.hpp"

namespace mechgraph {

/// Codes as a sparse matrix [tokens, d_sae] on a device, each row by rising feature id. It may hold zeros, since
/// leaving them out would mean waiting for the device.
struct CodeMatrix {
  static CodeMatrix of(const SparseCodes& codes, const Device& device = {});
  /// The rows of all, in order.
  static CodeMatrix joined(const std::vector<CodeMatrix>& parts);

  /// With only the entries for which `is_kept` [entries] is true.
  CodeMatrix only(const Tensor& is_kept) const;
  /// This times `rows` [d_sae, n].
  Tensor times(const Tensor& rows) const;
  /// For an encoder whose bias was less the `thresholds` [d_sae]. Zeros stay.
  void add_thresholds(const Tensor& thresholds) const;
  /// Without the zeros.
  SparseCodes to_host() const;

  Tensor offsets;   ///< [tokens + 1]
  Tensor features;  ///< [entries]
  Tensor values;    ///< [entries]
  /// Defined where an encoder was given `room`: whether that was too little, so that entries are missing.
  Tensor is_cut;
};

/// From the first three `parts`, which are a CodeMatrix on the host. The rows that it does not keep are empty.
SparseCodes positive_codes(const std::vector<Tensor>& parts, const std::function<bool(std::size_t)>& keeps);

/// Row i of the result is the sum of weights[j] x rows[indices[j]] over j in [offsets[i], offsets[i + 1]).
Tensor sum_rows(const Tensor& rows, const Tensor& indices, const Tensor& offsets, const Tensor& weights);

}  // namespace mechgraph
