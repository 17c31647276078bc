#pragma once

#include "load/families/family.hpp"

namespace mechgraph {

// The names of tensors that Llama shares with the families that came after it. Each function reads a part of a block,
// as far as its spec has that part.

/// The norms of a block. Their names depend on whether its outputs have norms too.
void read_block_norms(const TensorReader& block, const BlockSpec& spec, BlockWeights& weights);
/// `self_attn`, with separate projections.
void read_self_attention(const TensorReader& block, const AttentionSpec& spec, BlockWeights& weights);
/// The module that has `gate_proj`, `up_proj` and `down_proj`.
MlpWeights read_mlp(const TensorReader& mlp, const MlpSpec& spec);

/// All of that, and the router `mlp.gate`.
BlockWeights llama_block(const TensorReader& block, const BlockSpec& spec);
/// One of the module `experts`, which holds a module for each or one tensor for all.
MlpWeights read_expert(const TensorReader& experts, const ExpertsSpec& spec, Index number);
/// One of `mlp.experts`.
MlpWeights llama_expert(const TensorReader& block, const ExpertsSpec& spec, Index number);

}  // namespace mechgraph
