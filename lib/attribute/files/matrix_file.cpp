#include "attribute/files/matrix_file.hpp"

#include "job/storage/hdf5_writer.hpp"

namespace mechgraph {
namespace {

/// Visits consecutive rows with about a million edges together.
void for_each_stretch(const std::vector<Index>& offsets, const std::function<void(Range)>& visit) {
  for (Index first = 0; first + 1 < std::ssize(offsets);) {
    const Index end =
        std::lower_bound(offsets.begin() + first, offsets.end() - 1, offsets[first] + (1 << 20)) - offsets.begin();
    visit({first, end});
    first = end;
  }
}

AttributionGraph read_nodes(const Hdf5Reader& file) {
  const auto kinds = file.read<std::int32_t>("node_kinds");
  const Range all{0, std::ssize(kinds)};
  const auto layers = file.read<std::int32_t>("node_layers", all);
  const auto positions = file.read<std::int32_t>("node_positions", all);
  const auto indices = file.read<std::int32_t>("node_indices", all);
  const auto values = file.read<float>("node_values", all);
  const auto subtracted =
      file.has("node_minus") ? file.read<std::int32_t>("node_minus", all) : std::vector<std::int32_t>(all.end, -1);
  std::map<GraphNode::Kind, std::vector<GraphNode>> by_kind;
  for (Index i = 0; i < all.end; ++i) {
    const auto kind = static_cast<GraphNode::Kind>(kinds[i]);
    by_kind[kind].push_back({kind, layers[i], positions[i], indices[i], values[i], subtracted[i]});
  }
  const std::vector<GraphNode>& logits = by_kind[GraphNode::Kind::logit];
  const std::vector<TokenId> tokens = column(by_kind[GraphNode::Kind::token], &GraphNode::index);
  if (logits.empty() || logits.front().layer * std::ssize(tokens) != std::ssize(by_kind[GraphNode::Kind::error]))
    file.refuse_as_damaged();
  AttributionGraph graph(logits.front().layer, tokens, std::move(by_kind[GraphNode::Kind::feature]), logits);
  graph.left_out = file.integer_attribute("left_out");
  return graph;
}

}  // namespace

void write_matrix(const Target& target, const AttributionGraph& graph, const std::vector<double>& influence,
                  const std::string& fingerprint) {
  Hdf5Writer file(Communicator::self(), target, matrix_format);
  file.set_attribute("fingerprint", fingerprint);
  file.set_attribute("left_out", graph.left_out);
  std::vector<std::int32_t> kinds;
  std::vector<Index> offsets{0};
  for (Index node = 0; node < graph.size(); ++node) {
    kinds.push_back(static_cast<std::int32_t>(graph.nodes[node].kind));
    offsets.push_back(offsets.back() + std::ssize(graph.rows[node]));
  }
  file.write("node_kinds", kinds);
  file.write("node_layers", column(graph.nodes, &GraphNode::layer));
  file.write("node_positions", column(graph.nodes, &GraphNode::position));
  file.write("node_indices", column(graph.nodes, &GraphNode::index));
  file.write("node_values", column(graph.nodes, &GraphNode::value));
  if (std::ranges::any_of(graph.nodes, [](const GraphNode& node) { return node.minus >= 0; }))
    file.write("node_minus", column(graph.nodes, &GraphNode::minus));
  file.write("node_influence", influence);
  file.write("offsets", offsets);
  {
    auto sources = file.start<std::int32_t>("sources", offsets.back());
    auto weights = file.start<float>("weights", offsets.back());
    for_each_stretch(offsets, [&](Range rows) {
      EdgeRow edges;
      edges.reserve(offsets[rows.end] - offsets[rows.begin]);
      for (Index row = rows.begin; row < rows.end; ++row)
        edges.insert(edges.end(), graph.rows[row].begin(), graph.rows[row].end());
      file.append(sources, column(edges, &InEdge::source));
      file.append(weights, column(edges, &InEdge::weight));
    });
  }
  file.commit();
}

std::string read_matrix_fingerprint(const Path& path) {
  return Hdf5Reader(path, matrix_format).text_attribute("fingerprint").value_or("");
}

AttributionGraph read_matrix(const Path& path, const std::string& fingerprint) {
  if (read_matrix_fingerprint(path) != fingerprint)
    bad_input("{} is the matrix of another graph. Delete it, and it is computed again", path.string());
  const Hdf5Reader file(path, matrix_format);
  AttributionGraph graph = read_nodes(file);
  const std::vector<Index> offsets = file.read_offsets("offsets", {0, graph.size()});
  for_each_stretch(offsets, [&](Range rows) {
    const Range edges{offsets[rows.begin], offsets[rows.end]};
    const auto sources = file.read<std::int32_t>("sources", edges);
    const auto weights = file.read<float>("weights", edges);
    if (std::ranges::any_of(sources, [&](Index source) { return source < 0 || source >= graph.size(); }))
      file.refuse_as_damaged();
    for (Index row = rows.begin; row < rows.end; ++row) {
      graph.rows[row].reserve(offsets[row + 1] - offsets[row]);
      for (Index i = offsets[row] - edges.begin; i < offsets[row + 1] - edges.begin; ++i)
        graph.rows[row].push_back({sources[i], weights[i]});
    }
  });
  return graph;
}

}  // namespace mechgraph
