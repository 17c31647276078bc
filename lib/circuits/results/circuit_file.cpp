#include "circuits/results/circuit_file.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/strings.hpp"
#include "io/json_parser.hpp"
#include "io/lines.hpp"
#include "io/published_paths.hpp"
#include "io/utf8.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {

namespace {

constexpr std::string_view record_comment = "# mechgraph.";
constexpr const char* record_format = "mechgraph.circuit";

Json shape_to_json(const GraphShape& shape) {
  return {{"n_layers", shape.layers},
          {"n_heads", shape.heads},
          {"parallel_attn_mlp", shape.parallel_mlp},
          {"d_model", shape.d_model}};
}

GraphShape shape_from_json(const JsonFields& config) {
  return {config.integer("n_layers", 1, 1 << 16), config.integer("n_heads", 1, 1 << 16),
          config.get<bool>("parallel_attn_mlp"), config.integer("d_model", 1, 1 << 24)};
}

Json as_stored(const CircuitRecord& record, const Path& folder) {
  Json stored = with_relative_names(record, folder);
  stored.update({{"format", record_format}, {"version", format_version}});
  return stored;
}

}  // namespace

CircuitFile::CircuitFile(Path path) : path_(std::move(path)) {
  const std::string text = read_text_file(path_, Index{1} << 31);
  const bool is_json = lower_case(path_.extension().string()) == ".json" || trim(text).starts_with('{');
  Json stored = is_json ? read_graph_json({parse_json(text, path_.string()), path_.string()}) : read_list();
  stored["format"] = record_format;
  record_ = parse_result<CircuitRecord>(upgraded(std::move(stored), path_), path_);
  locate_paths();
}

Json CircuitFile::read_list() {
  Json stored = Json::object();
  read_lines(path_, Index{1} << 28, [&](const Line& line) {
    if (const std::size_t colon = line.text.find(':');
        line.text.starts_with(record_comment) && colon != std::string_view::npos) {
      const std::string_view key = line.text.substr(record_comment.size(), colon - record_comment.size());
      stored[key] = parse_json(line.text.substr(colon + 1), line.where());
    }
    const std::string_view name = trim(line.text.substr(0, line.text.find('#')));
    if (!name.empty()) edges_.push_back({shortened(name, 200), line.number});
  });
  const JsonFields fields(stored, path_.string());
  if (fields.has("cfg")) shape_ = shape_from_json(fields.object("cfg"));
  return stored;
}

void CircuitFile::locate_paths() {
  // A list may have been saved elsewhere than it expected. The search that it came from then tells where things are.
  std::vector<Path> folders{path_.parent_path(), "."};
  if (const auto& search = record_.search) folders.insert(folders.end(), {folders[0] / *search, folders[1] / *search});
  const auto located = [&](const std::string& name, const std::string& option) {
    const auto leads_there = [&](const Path& folder) {
      return std::filesystem::exists(located_name(name, folder, option));
    };
    const auto found = std::ranges::find_if(folders, leads_there);
    return located_name(name, found == folders.end() ? folders.front() : *found, option);
  };
  if (auto& model = record_.model) model->name = located(model->name, "model.name");
  if (auto& task = record_.task) task->name = located(task->name, "task");
  if (!record_.options) return;
  for (auto& [option, values] : *record_.options) {
    if (option != "model.name" && option != "task" && option != "exclude" && option != "avoid") continue;
    // A JSON string iterates as a range of one value.
    for (Json& name : values) {
      if (name.is_string()) name = located(name, option);
    }
  }
}

Json CircuitFile::read_graph_json(const JsonFields& file) {
  shape_ = shape_from_json({file.at("cfg"), file.where() + ", cfg"});
  const JsonFields edges(file.at("edges"), file.where() + ", edges");
  for (const auto& entry : edges.json().items()) {
    const JsonFields edge = edges.object(entry.key());
    edges_.push_back({entry.key(), 0, edge.get<bool>("in_graph"), edge.get("score", 0.0F)});
  }
  return file.object("mechgraph").json();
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

std::vector<float> CircuitFile::all_scores(const EdgeGraph& graph) const {
  const std::vector<Index> listed = numbers(graph);
  std::vector<float> scores(graph.edges());
  for (std::size_t i = 0; i < listed.size(); ++i) scores[listed[i]] = edges_[i].score;
  return scores;
}

std::vector<float> CircuitFile::scores(const EdgeGraph& graph) const {
  std::vector<float> scores = all_scores(graph);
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

std::string format_edge_list(const std::vector<std::string>& names, const std::optional<GraphShape>& shape,
                             const CircuitRecord& record, const Path& folder) {
  Json kept = as_stored(record, folder);
  if (shape) kept["cfg"] = shape_to_json(*shape);
  const auto comments = [&](std::initializer_list<const char*> keys) {
    std::string lines;
    for (const char* key : keys) {
      if (kept.contains(key)) lines += fmt::format("{}{}: {}\n", record_comment, key, format_json_line(kept[key]));
    }
    return lines;
  };
  std::string text = comments({"version", "model", "task", "ablation", "method", "options", "cfg", "search"});
  for (const std::string& name : names) text += name + "\n";
  // These comments are long, and so follow the edges.
  return text + comments({"excluded", "excluded_files", "training_prompts", "validation_prompts"});
}

void write_circuit(const Target& target, const EdgeGraph& graph, const Circuit& circuit, std::span<const float> scores,
                   const CircuitRecord& record) {
  const Json config = shape_to_json(graph.shape());
  const std::vector<bool> reaches = reaches_logits(graph, circuit.gates());
  // An entry to a line and in the graph's order, so that grep and diff work.
  std::string text = fmt::format("{{\"mechgraph\": {},\n\"cfg\": {},\n\"nodes\": {{",
                                 format_json(as_stored(record, target.path.parent_path())), config.dump());
  for (Index node = 0; node <= graph.sources(); ++node) {
    text += fmt::format("{}\n\"{}\": {{\"in_graph\": {}}}", node == 0 ? "" : ",", graph.node_name(node), reaches[node]);
  }
  text += "},\n\"edges\": {";
  for (Index edge = 0; edge < graph.edges(); ++edge) {
    text += fmt::format("{}\n\"{}\": {{\"score\": {}, \"in_graph\": {}}}", edge == 0 ? "" : ",", graph.edge_name(edge),
                        scores[edge], circuit.has(edge));
  }
  write_file(target, text + "}}\n");
}

}  // namespace mechgraph
