#pragma once

#include "base/team.hpp"
#include "engine/compute/tensors.hpp"

namespace mechgraph {

// Both are collective, take fp32 tensors on any device, and pass them through the host.

inline void sum_over_team(const Team& team, const Tensor& values) {
  if (team.size == 1) return;
  const Tensor host = values.cpu();
  team.sum(elements<float>(host));
  values.copy_(host);
}

/// The ranks' tensors, joined along their first dimension.
inline Tensor join_over_team(const Team& team, const Tensor& mine, const Device& device) {
  if (team.size == 1) return mine.to(torch_device(device));
  Shape shape = mine.sizes().vec();
  shape[0] = -1;
  return to_tensor(team.join(to_vector<float>(mine)), device).view(shape);
}

}  // namespace mechgraph
