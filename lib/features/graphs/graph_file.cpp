#include "features/graphs/graph_file.hpp"

#include "base/progress.hpp"
#include "job/storage/hdf5_writer.hpp"

namespace mechgraph {
namespace {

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

/// Collective. Every rank makes as many calls, with no rows once it has none left.
void for_each_of_mine(const Communicator& comm, Index rows, const std::function<void(Range)>& visit) {
  const Index most = comm.max(rows);
  for (Index first = 0; first < most; first += graphs_per_batch)
    visit({std::min(first, rows), std::min(first + graphs_per_batch, rows)});
}

/// Collective. Writes one list of all graphs, a batch at a time.
template <typename Record>
class ListWriter {
 public:
  ListWriter(const Communicator& comm, Hdf5Writer& file, const std::vector<FeatureGraph>& graphs,
             std::vector<Record> FeatureGraph::* list, const std::string& offsets_name)
      : comm_(comm), file_(&file), graphs_(&graphs), list_(list) {
    for (const FeatureGraph& graph : graphs) offsets_.push_back(offsets_.back() + std::ssize(graph.*list));
    file.write_offsets(offsets_name, offsets_);
  }

  template <typename T, typename Member>
  void write(const std::string& dataset, Member Record::* member) {
    auto target = file_->start<T>(dataset, offsets_.back());
    for_each_of_mine(comm_, std::ssize(*graphs_), [&](Range rows) {
      std::vector<T> values;
      for (Index row = rows.begin; row < rows.end; ++row) {
        for (const Record& record : (*graphs_)[row].*list_) values.push_back(static_cast<T>(record.*member));
      }
      file_->append(target, values);
    });
  }

 private:
  Communicator comm_;
  Hdf5Writer* file_;
  const std::vector<FeatureGraph>* graphs_;
  std::vector<Record> FeatureGraph::* list_;
  std::vector<Index> offsets_{0};
};

void write_edges(const Communicator& comm, Hdf5Writer& file, const BuiltGraphs& graphs) {
  std::vector<Index> offsets{0};
  for (const Index count : graphs.edge_counts) offsets.push_back(offsets.back() + count);
  file.write_offsets("edge_offsets", offsets);
  auto edges = file.start<std::int32_t>("edges", offsets.back(), 3);
  auto forward = file.start<std::int32_t>("edge_forward", offsets.back());
  Progress progress("writing the graphs", "features", std::ssize(graphs.mine));
  for_each_of_mine(comm, std::ssize(graphs.mine), [&](Range rows) {
    std::vector<std::int32_t> triples;
    std::vector<std::int32_t> weights;
    for (const FeatureGraph& graph : graphs.edges_of(rows)) {
      for (const Edge& edge : graph.edges) {
        for (const std::int32_t number : {edge.a, edge.b, edge.weight}) triples.push_back(number);
        weights.push_back(edge.forward);
      }
    }
    file.append(edges, triples);
    file.append(forward, weights);
    progress.update(rows.end);
  });
}

void write_lists(const Communicator& comm, Hdf5Writer& file, const BuiltGraphs& graphs) {
  ListWriter nodes(comm, file, graphs.mine, &FeatureGraph::nodes, "node_offsets");
  nodes.write<TokenId>("node_tokens", &Node::token);
  nodes.write<std::int32_t>("node_counts", &Node::count);
  write_edges(comm, file, graphs);
  ListWriter events(comm, file, graphs.mine, &FeatureGraph::events, "event_offsets");
  events.write<Index>("event_positions", &Event::position);
  events.write<float>("event_values", &Event::value);
  ListWriter roles(comm, file, graphs.mine, &FeatureGraph::roles, "role_offsets");
  roles.write<std::int32_t>("role_kinds", &RoleEdge::role);
  roles.write<TokenId>("role_tokens", &RoleEdge::token);
  roles.write<float>("role_scores", &RoleEdge::score);
}

}  // namespace

void write_graphs(const Communicator& comm, const Target& target, const BuiltGraphs& graphs,
                  const std::vector<std::string>& vocabulary, const std::string& fingerprint) {
  Hdf5Writer file(comm, target, graphs_format);
  file.write("feature_ids", column(graphs.mine, &FeatureGraph::id));
  file.write("fraction", column(graphs.mine, &FeatureGraph::fraction));
  write_lists(comm, file, graphs);

  // The root gives what is replicated.
  file.write("selection", comm.is_root() ? converted<std::int32_t>(graphs.verdicts) : std::vector<std::int32_t>());
  file.write_texts("vocabulary", comm.is_root() ? vocabulary : std::vector<std::string>());
  file.set_attribute("fingerprint", fingerprint);
  file.commit();
}

std::vector<Verdict> GraphFile::verdicts() const {
  return converted<Verdict>(file_.read<std::int32_t>("selection"));
}

std::vector<FeatureGraph> GraphFile::read(Range rows, GraphLists lists) const {
  const auto ids = file_.read<FeatureId>("feature_ids", rows);
  const auto fractions = file_.read<double>("fraction", rows);
  std::vector<FeatureGraph> graphs(rows.size());
  for (Index i = 0; i < rows.size(); ++i) graphs[i] = {ids[i], fractions[i]};

  if (lists.nodes || lists.edges) {
    const std::vector<Index> offsets = file_.read_offsets("node_offsets", rows);
    const auto tokens = file_.read<TokenId>("node_tokens", spanned(offsets));
    const auto counts = file_.read<std::int32_t>("node_counts", spanned(offsets));
    deal(graphs, &FeatureGraph::nodes, offsets, [&](Index i) { return Node{tokens[i], counts[i]}; });
  }
  if (lists.edges) {
    const std::vector<Index> offsets = file_.read_offsets("edge_offsets", rows);
    const auto edges = file_.read<std::int32_t>("edges", spanned(offsets));
    const auto forward = file_.read<std::int32_t>("edge_forward", spanned(offsets));
    if (edges.size() != 3 * forward.size()) file_.refuse_as_damaged();
    deal(graphs, &FeatureGraph::edges, offsets,
         [&](Index i) { return Edge{edges[3 * i], edges[3 * i + 1], edges[3 * i + 2], forward[i]}; });
  }
  if (lists.events) {
    const std::vector<Index> offsets = file_.read_offsets("event_offsets", rows);
    const auto positions = file_.read<Index>("event_positions", spanned(offsets));
    const auto values = file_.read<float>("event_values", spanned(offsets));
    deal(graphs, &FeatureGraph::events, offsets, [&](Index i) { return Event{positions[i], values[i]}; });
  }
  if (lists.roles) {
    const std::vector<Index> offsets = file_.read_offsets("role_offsets", rows);
    const auto kinds = file_.read<std::int32_t>("role_kinds", spanned(offsets));
    const auto tokens = file_.read<TokenId>("role_tokens", spanned(offsets));
    const auto scores = file_.read<float>("role_scores", spanned(offsets));
    deal(graphs, &FeatureGraph::roles, offsets,
         [&](Index i) { return RoleEdge{static_cast<Role>(kinds[i]), tokens[i], scores[i]}; });
  }
  if (!std::ranges::all_of(graphs, is_sound)) file_.refuse_as_damaged();
  return graphs;
}

std::vector<float> GraphFile::peaks() const {
  std::vector<float> peaks(dictionary_size());
  for_each_batch({0, size()}, {.events = true}, [&](const std::vector<FeatureGraph>& batch) {
    for (const FeatureGraph& graph : batch) {
      float& peak = peaks.at(graph.id);
      for (const Event& event : graph.events) peak = std::max(peak, std::abs(event.value));
    }
  });
  return peaks;
}

void GraphFile::for_each_batch(Range rows, GraphLists lists, const BatchVisitor& visit) const {
  for (Index first = rows.begin; first < rows.end; first += graphs_per_batch)
    visit(read({first, std::min(first + graphs_per_batch, rows.end)}, lists));
}

}  // namespace mechgraph
