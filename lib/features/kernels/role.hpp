#pragma once

#include "features/kernels/kernels.hpp"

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
