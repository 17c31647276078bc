#include "features/kernels/role.hpp"

#include <fmt/format.h>

#include <cmath>

namespace mechgraph {

std::vector<MapEntry> role_map(const FeatureGraph& graph, const KernelInputs& inputs) {
  std::vector<MapEntry> map;
  const auto power = static_cast<float>(inputs.settings.role_power);
  map.reserve(graph.roles.size());
  for (std::size_t first = 0; first < graph.roles.size(); first = map.size()) {
    const Role role = graph.roles[first].role;
    for (std::size_t i = first; i < graph.roles.size() && graph.roles[i].role == role; ++i) {
      map.push_back({role_key(role, graph.roles[i].token), std::pow(graph.roles[i].score, power)});
    }
    scale_to_length(std::span(map).subspan(first), role_length(role));
  }
  return map;
}

std::string describe_role(std::int64_t key, const KernelInputs& /*inputs*/, const Vocabulary& vocabulary) {
  return fmt::format("{} {}", name_of(role_of(key)), vocabulary.quoted(token_of(key)));
}

}  // namespace mechgraph
