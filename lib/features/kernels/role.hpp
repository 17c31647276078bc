#pragma once

#include "features/kernels/kernels.hpp"

// The default power of 0.5 keeps a few heavy tokens from deciding a cosine. It and the events' defaults were chosen by
// how often a feature finds its own graph in the other half of a text, on blocks 3 and 9 of the tutorial.

namespace mechgraph {

constexpr std::int64_t role_key(Role role, TokenId token) {
  return (static_cast<std::int64_t>(role) << 32) + token;
}
constexpr Role role_of(std::int64_t key) {
  return static_cast<Role>(key >> 32);
}
constexpr TokenId token_of(std::int64_t key) {
  return static_cast<TokenId>(key);
}

constexpr double role_length(Role role) {
  return role == Role::at ? 1.5 : 1;
}

/// The role graph's scores to the `role_power`, by `role_key`. Each role is scaled to its `role_length`.
std::vector<MapEntry> role_map(const FeatureGraph& graph, const KernelInputs& inputs);
std::string describe_role(std::int64_t key, const KernelInputs& inputs, const Vocabulary& vocabulary);

}  // namespace mechgraph
