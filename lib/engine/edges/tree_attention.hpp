#pragma once

#include "base/ragged.hpp"
#include "engine/compute/tensors.hpp"
#include "engine/spec/mixer_spec.hpp"

namespace mechgraph {

// One head's attention over a batch's tree, on the calling thread. `qkv` is [3, rows, d_head] with the scale already in
// the queries. `weights` has an element for each of `contexts`. All are fp32, with contiguous rows.

/// `out` is [queries, d_head], for the batch's first rows. Of `shape`, only the window counts.
void attend(const Ragged<Index>& contexts, const AttentionShape& shape, const Tensor& qkv, const Tensor& weights,
            const Tensor& out);

/// Sets `d_qkv`.
void attend_backward(const Ragged<Index>& contexts, const Tensor& qkv, const Tensor& weights, const Tensor& d_out,
                     const Tensor& d_qkv);

}  // namespace mechgraph
