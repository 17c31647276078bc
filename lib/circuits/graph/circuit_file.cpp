#include "circuits/graph/circuit_file.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/lines.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"

namespace mechgraph {

CircuitFile::CircuitFile(Path path) : path_(std::move(path)) {
  const std::string text = read_text_file(path_, Index{1} << 31);
  if (lower_case(path_.extension().string()) == ".json" || trim(text).starts_with('{')) {
    read_graph_json({parse_json(text, path_.string()), path_.string()});
    return;
  }
  read_lines(path_, 1 << 16, [&](const Line& line) {
    const std::string_view name = trim(line.text.substr(0, line.text.find('#')));
    if (!name.empty()) edges_.push_back({std::string(name), line.number});
  });
}

void CircuitFile::read_graph_json(const JsonFields& file) {
  const JsonFields config(file.at("cfg"), file.where() + ", cfg");
  shape_ = {config.integer("n_layers", 1, 1 << 16), config.integer("n_heads", 1, 1 << 16),
            config.get<bool>("parallel_attn_mlp"), config.integer("d_model", 1, 1 << 24)};
  record_ = file.object("mechgraph").json();
  if (record().get("version", circuit_version) > circuit_version) {
    record().wrong_value("version", fmt::format("this mechgraph reads up to {}. Use a newer one", circuit_version));
  }
  const JsonFields edges(file.at("edges"), file.where() + ", edges");
  for (const auto& entry : edges.json().items()) {
    const JsonFields edge = edges.object(entry.key());
    edges_.push_back({entry.key(), 0, edge.get<bool>("in_graph"), edge.get("score", 0.0F)});
  }
}

std::vector<Index> CircuitFile::numbers(const EdgeGraph& graph) const {
  if (shape_ && shape_ != graph.shape()) {
    bad_input("{} is a circuit of another model: that has {}, and this one {}", path_.string(), shape_->description(),
              graph.shape().description());
  }
  std::vector<Index> found;
  for (const auto& [name, line, is_on, score] : edges_) {
    const std::optional<Index> edge = graph.find_edge(name);
    if (!edge) {
      bad_input(
          "{}{}: \"{}\" is no edge of a model with {}. An edge leads to a later node, and is written as in "
          "input->m0, m0->a1.h2<v> or a1.h2->logits",
          path_.string(), line > 0 ? fmt::format(", line {}", line) : "", name, graph.shape().description());
    }
    found.push_back(*edge);
  }
  return found;
}

Circuit CircuitFile::circuit(const EdgeGraph& graph) const {
  const std::vector<Index> listed = numbers(graph);
  Circuit circuit(graph, false);
  for (std::size_t i = 0; i < listed.size(); ++i) circuit.set(listed[i], edges_[i].is_on);
  return circuit;
}

std::vector<float> CircuitFile::scores(const EdgeGraph& graph) const {
  const std::vector<Index> listed = numbers(graph);
  std::vector<float> scores(graph.edges());
  for (std::size_t i = 0; i < listed.size(); ++i) scores[listed[i]] = edges_[i].score;
  if (std::ranges::min(scores) == std::ranges::max(scores)) {
    bad_input("{} has no scores to rank its edges by. The JSON files of `circuit discover` have them", path_.string());
  }
  return scores;
}

Circuit read_union(const std::vector<Path>& files, const EdgeGraph& graph) {
  Circuit all(graph, false);
  for (const Path& file : files) all = all | CircuitFile(file).circuit(graph);
  return all;
}

std::string format_edge_list(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += name + "\n";
  return text;
}

void write_circuit(const Path& path, const EdgeGraph& graph, const Circuit& circuit, std::span<const float> scores,
                   Json record) {
  const GraphShape& shape = graph.shape();
  const Json config{{"n_layers", shape.layers},
                    {"n_heads", shape.heads},
                    {"parallel_attn_mlp", shape.parallel_mlp},
                    {"d_model", shape.d_model}};
  record["version"] = circuit_version;
  const std::vector<bool> reaches = reaches_logits(graph, circuit.gates());
  // An entry to a line and in the graph's order, so that grep and diff work.
  std::string text =
      fmt::format("{{\"mechgraph\": {},\n\"cfg\": {},\n\"nodes\": {{", format_json(record), config.dump());
  for (Index node = 0; node <= graph.sources(); ++node) {
    text += fmt::format("{}\n\"{}\": {{\"in_graph\": {}}}", node == 0 ? "" : ",", graph.node_name(node), reaches[node]);
  }
  text += "},\n\"edges\": {";
  for (Index edge = 0; edge < graph.edges(); ++edge) {
    text += fmt::format("{}\n\"{}\": {{\"score\": {}, \"in_graph\": {}}}", edge == 0 ? "" : ",", graph.edge_name(edge),
                        scores[edge], circuit.has(edge));
  }
  write_file(path, text + "}}\n");
}

}  // namespace mechgraph
