#include "features/graphs/graph_file.hpp"

#include "storage/hdf5_writer.hpp"

namespace mechgraph {
namespace {

template <typename T>
std::size_t total_size(const std::vector<FeatureGraph>& graphs, std::vector<T> FeatureGraph::* list) {
  std::size_t size = 0;
  for (const FeatureGraph& graph : graphs) size += (graph.*list).size();
  return size;
}

/// One list of every graph, joined.
template <typename T>
Ragged<T> joined(const std::vector<FeatureGraph>& graphs, std::vector<T> FeatureGraph::* list) {
  Ragged<T> all;
  all.values.reserve(total_size(graphs, list));
  for (const FeatureGraph& graph : graphs) all.push_back(graph.*list);
  return all;
}

template <typename To, typename From>
std::vector<To> converted(const std::vector<From>& values) {
  std::vector<To> result(values.size());
  std::ranges::transform(values, result.begin(), [](From value) { return static_cast<To>(value); });
  return result;
}

/// Deals a ragged list out to the graphs. `record` makes an item from its index among those that were read.
template <typename T, typename MakeRecord>
void deal(std::vector<FeatureGraph>& graphs, std::vector<T> FeatureGraph::* list, const std::vector<Index>& offsets,
          const MakeRecord& record) {
  for (std::size_t row = 0; row < graphs.size(); ++row) {
    std::vector<T>& items = graphs[row].*list;
    items.reserve(offsets[row + 1] - offsets[row]);
    for (Index i = offsets[row]; i < offsets[row + 1]; ++i) items.push_back(record(i - offsets.front()));
  }
}

Range spanned(const std::vector<Index>& offsets) {
  return {offsets.front(), offsets.back()};
}

bool is_sound(const FeatureGraph& graph) {
  const auto joins_nodes = [&](const Edge& edge) {
    return edge.a >= 0 && edge.a < edge.b && edge.b < std::ssize(graph.nodes) && edge.weight > 0 && edge.forward >= 0 &&
           edge.forward <= edge.weight;
  };
  const auto has_role = [](const RoleEdge& edge) { return static_cast<std::size_t>(edge.role) < role_names.size(); };
  return std::ranges::all_of(graph.edges, joins_nodes) && std::ranges::all_of(graph.roles, has_role);
}

void write_lists(Hdf5Writer& file, const std::vector<FeatureGraph>& graphs) {
  {
    const Ragged<Node> nodes = joined(graphs, &FeatureGraph::nodes);
    file.write_offsets("node_offsets", nodes.offsets);
    file.write("node_tokens", column(nodes.values, &Node::token));
    file.write("node_counts", column(nodes.values, &Node::count));
  }
  {
    std::vector<Index> offsets{0};
    std::vector<std::int32_t> edges;
    std::vector<std::int32_t> forward;
    forward.reserve(total_size(graphs, &FeatureGraph::edges));
    edges.reserve(3 * forward.capacity());
    for (const FeatureGraph& graph : graphs) {
      for (const Edge& edge : graph.edges) {
        edges.insert(edges.end(), {edge.a, edge.b, edge.weight});
        forward.push_back(edge.forward);
      }
      offsets.push_back(std::ssize(edges) / 3);
    }
    file.write_offsets("edge_offsets", offsets);
    file.write("edges", edges, 3);
    file.write("edge_forward", forward);
  }
  {
    const Ragged<Event> events = joined(graphs, &FeatureGraph::events);
    file.write_offsets("event_offsets", events.offsets);
    file.write("event_positions", column(events.values, &Event::position));
    file.write("event_values", column(events.values, &Event::value));
  }
  const Ragged<RoleEdge> roles = joined(graphs, &FeatureGraph::roles);
  file.write_offsets("role_offsets", roles.offsets);
  file.write("role_kinds", converted<std::int32_t>(column(roles.values, &RoleEdge::role)));
  file.write("role_tokens", column(roles.values, &RoleEdge::token));
  file.write("role_scores", column(roles.values, &RoleEdge::score));
}

}  // namespace

void write_graphs(const Communicator& comm, const Target& target, const BuiltGraphs& graphs,
                  const std::vector<std::string>& vocabulary, const std::string& fingerprint) {
  Hdf5Writer file(comm, target, graphs_format);
  file.write("feature_ids", column(graphs.mine, &FeatureGraph::id));
  file.write("fraction", column(graphs.mine, &FeatureGraph::fraction));
  write_lists(file, graphs.mine);

  // The root gives what is replicated.
  file.write("selection", comm.is_root() ? converted<std::int32_t>(graphs.verdicts) : std::vector<std::int32_t>());
  file.write_texts("vocabulary", comm.is_root() ? vocabulary : std::vector<std::string>());
  file.set_attribute("fingerprint", fingerprint);
  file.commit();
}

std::vector<Verdict> GraphFile::verdicts() const {
  return converted<Verdict>(file_.read<std::int32_t>("selection"));
}

std::vector<FeatureGraph> GraphFile::read(Range rows) const {
  const auto ids = file_.read<FeatureId>("feature_ids", rows);
  const auto fractions = file_.read<double>("fraction", rows);
  std::vector<FeatureGraph> graphs(rows.size());
  for (Index i = 0; i < rows.size(); ++i) graphs[i] = {ids[i], fractions[i]};

  std::vector<Index> offsets = file_.read_offsets("node_offsets", rows);
  const auto node_tokens = file_.read<TokenId>("node_tokens", spanned(offsets));
  const auto counts = file_.read<std::int32_t>("node_counts", spanned(offsets));
  deal(graphs, &FeatureGraph::nodes, offsets, [&](Index i) { return Node{node_tokens[i], counts[i]}; });

  offsets = file_.read_offsets("edge_offsets", rows);
  const auto edges = file_.read<std::int32_t>("edges", spanned(offsets));
  const auto forward = file_.read<std::int32_t>("edge_forward", spanned(offsets));
  deal(graphs, &FeatureGraph::edges, offsets,
       [&](Index i) { return Edge{edges.at(3 * i), edges.at(3 * i + 1), edges.at(3 * i + 2), forward[i]}; });

  offsets = file_.read_offsets("event_offsets", rows);
  const auto positions = file_.read<Index>("event_positions", spanned(offsets));
  const auto values = file_.read<float>("event_values", spanned(offsets));
  deal(graphs, &FeatureGraph::events, offsets, [&](Index i) { return Event{positions[i], values[i]}; });

  offsets = file_.read_offsets("role_offsets", rows);
  const auto kinds = file_.read<std::int32_t>("role_kinds", spanned(offsets));
  const auto role_tokens = file_.read<TokenId>("role_tokens", spanned(offsets));
  const auto scores = file_.read<float>("role_scores", spanned(offsets));
  deal(graphs, &FeatureGraph::roles, offsets,
       [&](Index i) { return RoleEdge{static_cast<Role>(kinds[i]), role_tokens[i], scores[i]}; });

  if (!std::ranges::all_of(graphs, is_sound)) file_.refuse_as_damaged();
  return graphs;
}

std::vector<FeatureGraph> GraphFile::read_events(Range rows) const {
  std::vector<FeatureGraph> all;
  for_each_batch(rows, [&](const std::vector<FeatureGraph>& batch) {
    for (const FeatureGraph& graph : batch) all.push_back({.id = graph.id, .events = graph.events});
  });
  return all;
}

std::vector<float> GraphFile::peaks() const {
  std::vector<float> peaks(file_.length("selection"));
  for_each_batch({0, size()}, [&](const std::vector<FeatureGraph>& batch) {
    for (const FeatureGraph& graph : batch) {
      for (const Event& event : graph.events) peaks.at(graph.id) = std::max(peaks.at(graph.id), std::abs(event.value));
    }
  });
  return peaks;
}

void GraphFile::for_each_batch(Range rows, const std::function<void(const std::vector<FeatureGraph>&)>& visit) const {
  constexpr Index batch = 1024;
  for (Index first = rows.begin; first < rows.end; first += batch)
    visit(read({first, std::min(first + batch, rows.end)}));
}

}  // namespace mechgraph
