#include "features/kernels/role.hpp"

namespace mechgraph {

std::vector<MapEntry> role_map(const FeatureGraph& graph, const GraphSettings& /*graphs*/,
                               const KernelSettings& /*settings*/) {
  std::vector<MapEntry> map;
  for (std::size_t first = 0; first < graph.roles.size(); first = map.size()) {
    const Role role = graph.roles[first].role;
    for (std::size_t i = first; i < graph.roles.size() && graph.roles[i].role == role; ++i) {
      map.push_back({(static_cast<std::int64_t>(role) << 32) + graph.roles[i].token, graph.roles[i].score});
    }
    scale_to_length(std::span(map).subspan(first), role == Role::at ? 1.5 : 1);
  }
  return map;
}

}  // namespace mechgraph
