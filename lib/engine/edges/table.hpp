#pragma once

#include <span>
#include <vector>

#include "base/simd.hpp"
#include "engine/compute/tensors.hpp"

namespace mechgraph {

// The tuned engine's kernels. A table is a tensor [entries, rows, d_model] on the CPU, in fp32 or bf16, with an entry
// for each source or destination. The kernels go through the tables a row at a time, since one row of all entries fits
// the level 2 cache, and they sum in fp32. d_model is a multiple of `max_lanes`. An entry of a table that is read
// counts as 0 from row `table_rows[entry]` on.

struct Term {
  Index entry;
  float weight;

  bool operator==(const Term&) const = default;
};

/// One entry to compute: the weighted sum of some entries of another table.
struct Sum {
  Index entry;
  /// The number of rows that are wanted, from the first on.
  Index rows;
  std::vector<Term> terms;
};

/// out[entry] = x / sqrt(mean(x^2) + epsilon), where x is the sum plus `base`, and scales[entry] is that factor.
/// `base` is [rows, d_model] in fp32, or one row for all, or undefined. `scales` is [entries, rows].
void mix_and_normalize(const Tensor& table, std::span<const Index> table_rows, const std::vector<Sum>& sums,
                       const Tensor& base, double epsilon, const Tensor& out, const Tensor& scales);

/// out[entry] = the sum.
void mix(const Tensor& table, std::span<const Index> table_rows, const std::vector<Sum>& sums, const Tensor& out);

/// The backward pass of that normalisation, for one entry and on the calling thread. `normalized` [rows, d_model]
/// becomes the gradient of the sum. `d_normalized` is fp32.
void normalize_backward(const Tensor& d_normalized, const Tensor& scales, const Tensor& normalized);

/// A destination whose gates need a gradient.
struct Reader {
  Index entry;
  Index rows;
  /// The number of its edge from source 0.
  Index first_edge;
  /// The sources of the edges that need a gradient, ascending.
  std::vector<Index> sources;
};

/// For those edges, the inner product of the source's entry and the destination's. The others are 0.
std::vector<float> edge_products(const Tensor& sources, std::span<const Index> table_rows, const Tensor& destinations,
                                 const std::vector<Reader>& readers, Index edges);

}  // namespace mechgraph
