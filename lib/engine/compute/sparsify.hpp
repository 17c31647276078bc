#pragma once

#include <optional>

#include "engine/codes/codes.hpp"
#include "engine/compute/tensors.hpp"

namespace mechgraph {

/// Appends the values that exceed `threshold`. values[0] is that of feature `first`.
void add_exceeding(std::span<const float> values, FeatureId first, float threshold, std::vector<Activation>& found);

/// Finds a token's code in pre-activations that arrive a tile at a time, by rising feature id, so that each tile is
/// read while it is still in cache. It keeps the positive values; with `top_k`, the k largest of them, the lower id on
/// a tie.
class TokenSparsifier {
 public:
  explicit TokenSparsifier(std::optional<Index> top_k) : top_k_(top_k) {}

  void add(std::span<const float> tile, FeatureId first);
  /// Single features. With `top_k` they may come in any order.
  void add(std::span<const Activation> candidates);
  /// No value below this can be in the code.
  float threshold() const { return threshold_; }
  /// Adds the code as a row.
  void finish(SparseCodes& codes);

 private:
  void keep_top_k();

  std::optional<Index> top_k_;
  float threshold_ = 0;
  std::vector<Activation> candidates_;
};

/// The codes of whole rows of pre-activations, [tokens, d_sae] in fp32.
SparseCodes sparsify_rows(const Tensor& preactivations, std::optional<Index> top_k);

}  // namespace mechgraph
