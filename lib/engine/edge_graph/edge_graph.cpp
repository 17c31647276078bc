#include "engine/edge_graph/edge_graph.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {

std::string GraphShape::description() const {
  return fmt::format("{} layers of {} heads and width {}{}", layers, heads, d_model,
                     parallel_mlp ? ", with attention and MLP side by side" : "");
}

std::string node_name_in_layer(Index layer, Index place, Index heads) {
  return place == heads ? fmt::format("m{}", layer) : fmt::format("a{}.h{}", layer, place);
}

EdgeGraph::EdgeGraph(const GraphShape& shape) : shape_(shape) {
  for (Index destination = 0; destination < destinations(); ++destination) {
    const Index layer = layer_of_destination(destination);
    const bool reads_own_heads = destination == mlp_destination(layer) && !shape.parallel_mlp;
    offsets_.push_back(edges() + (reads_own_heads ? mlp_source(layer) : head_source(layer, 0)));
    if (edges() > max_edges) {
      bad_input("a model with {} has more than {} edges, which is the limit", shape.description(),
                with_commas(max_edges));
    }
    destination_numbers_[destination_name(destination)] = destination;
  }
  for (Index source = 0; source < sources(); ++source) source_numbers_[node_name(source)] = source;
}

Index EdgeGraph::destination_of(Index edge) const {
  return std::ranges::upper_bound(offsets_, edge) - offsets_.begin() - 1;
}

Index EdgeGraph::node_of(Index destination) const {
  const Index layer = layer_of_destination(destination);
  if (destination == mlp_destination(layer)) return mlp_source(layer);
  return head_source(layer, (destination - head_destination(layer, HeadInput::q, 0)) % shape_.heads);
}

std::string EdgeGraph::node_name(Index node) const {
  if (node == 0) return "input";
  if (node == sources()) return "logits";
  const Index layer = (node - 1) / (shape_.heads + 1);
  return node_name_in_layer(layer, node - head_source(layer, 0), shape_.heads);
}

std::string EdgeGraph::destination_name(Index destination) const {
  const Index layer = layer_of_destination(destination);
  std::string node = node_name(node_of(destination));
  if (destination == logits() || destination == mlp_destination(layer)) return node;
  const Index input = (destination - head_destination(layer, HeadInput::q, 0)) / shape_.heads;
  return fmt::format("{}<{}>", node, std::string_view("qkv")[input]);
}

std::string EdgeGraph::edge_name(Index edge) const {
  return fmt::format("{}->{}", node_name(source_of(edge)), destination_name(destination_of(edge)));
}

std::optional<Index> EdgeGraph::find_edge(std::string_view name) const {
  const std::string plain = replace_all(lower_case(name), " ", "");
  const std::size_t arrow = plain.find("->");
  if (arrow == std::string::npos) return std::nullopt;
  const auto source = source_numbers_.find(plain.substr(0, arrow));
  const auto destination = destination_numbers_.find(plain.substr(arrow + 2));
  if (source == source_numbers_.end() || destination == destination_numbers_.end()) return std::nullopt;
  const Range edges = edges_into(destination->second);
  return source->second < edges.size() ? std::optional(edges.begin + source->second) : std::nullopt;
}

}  // namespace mechgraph
