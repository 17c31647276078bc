#include "attribute/files/tracer_graph.hpp"

#include <fmt/compile.h>

#include <ranges>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// The viewer draws no more nodes than this.
constexpr Index most_pinned = 200;
constexpr Index pinned_members = 8;

/// Makes a label harmless, since the viewer puts labels into its page as markup.
std::string inert(const std::string& label) {
  return replace_all(label, "<", "‹");
}

Json tracer_node(const AttributionGraph& graph, const GraphNode& node, const std::string& name, double cumulative) {
  const auto [kind, layer, position, index, value, minus] = node;
  Json json{{"layer", std::to_string(layer)},
            {"ctx_idx", position},
            {"token_prob", 0.0},
            {"is_target_logit", false},
            {"run_idx", 0},
            {"reverse_ctx_idx", 0},
            {"clerp", ""},
            {"influence", cumulative},
            {"activation", Json()}};
  const auto identify = [&](const char* type, Index number, const std::string& id, const std::string& script_id) {
    json.update({{"feature_type", type}, {"feature", number}, {"node_id", id}, {"jsNodeId", script_id}});
  };
  if (kind == GraphNode::Kind::feature) {
    identify("cross layer transcoder", tracer_number(layer, index), fmt::format("{}_{}_{}", layer, index, position),
             fmt::format("{}_{}-0", layer, index));
    json.update({{"activation", value}, {"clerp", inert(name)}});
  } else if (kind == GraphNode::Kind::error) {
    // circuit-tracer gives an error the id that a feature of layer 0 may have too.
    const bool is_taken = graph.find_feature(0, position, layer).size() > 0;
    identify("mlp reconstruction error", -1, fmt::format("{}_{}_{}", is_taken ? "error" : "0", layer, position),
             fmt::format("{}_{}-0", layer, position));
  } else if (kind == GraphNode::Kind::token) {
    identify("embedding", position, fmt::format("E_{}_{}", index, position), fmt::format("E_{}-{}", index, position));
    json["layer"] = "E";
  } else {
    const std::string id = logit_id(node);
    identify("logit", index, fmt::format("{}_{}_{}", layer + 1, id, position), fmt::format("L_{}-{}", id, position));
    json.update({{"layer", std::to_string(layer + 1)},
                 {"token_prob", value},
                 {"is_target_logit", node == graph.nodes[graph.nodes_of(kind).begin]},
                 {"influence", Json()},
                 {"clerp", fmt::format("Output \"{}\" (p={:.3f})", inert(name), value)}});
  }
  return json;
}

}  // namespace

void TracerGraph::pin(const GroupedGraph& grouped, const DescribedGraph& described,
                      const std::vector<std::string>& ids) {
  const Range logits = grouped.graph.nodes_of(GraphNode::Kind::logit);
  pinned_.assign(ids.begin() + logits.begin, ids.begin() + std::min(logits.end, logits.begin + 3));
  const Index each =
      std::clamp<Index>(most_pinned * 3 / 4 / std::max<Index>(std::ssize(described.groups), 1), 1, pinned_members);
  for (const DescribedGroup& group : described.groups) {
    if (std::ssize(pinned_) + each > most_pinned) break;
    std::vector<std::string>& entry = supernodes_.emplace_back(1, inert(group.name));
    for (const Index node : group.members | std::views::take(each)) entry.push_back(ids[node]);
    pinned_.insert(pinned_.end(), entry.begin() + 1, entry.end());
  }
  const Range tokens = grouped.graph.nodes_of(GraphNode::Kind::token);
  for (Index node = tokens.end - 1; node > tokens.begin && std::ssize(pinned_) < most_pinned; --node)
    pinned_.push_back(ids[node]);
}

TracerGraph::TracerGraph(const GroupedGraph& grouped, const DescribedGraph& described) {
  const std::vector<double> cumulative = cumulative_shares(grouped.influence);
  std::vector<std::string> ids(grouped.graph.size());
  Json nodes = Json::array();
  for (const KeptNode& kept : described.nodes) {
    nodes.push_back(
        tracer_node(grouped.graph, grouped.graph.nodes[kept.node], kept.name.value_or(""), cumulative[kept.node]));
    ids[kept.node] = nodes.back().at("node_id");
  }
  pin(grouped, described, ids);
  nodes_ = format_json_line(nodes);
  for (const KeptEdge& edge : grouped.pruned.edges) {
    links_ += fmt::format(FMT_COMPILE(R"({}{{"source":"{}","target":"{}","weight":{}}})"), links_.empty() ? "" : ",",
                          ids[edge.source], ids[edge.target], edge.weight);
  }
}

void TracerGraph::write(const Target& target, const Json& metadata) const {
  const Json view{
      {"pinnedIds", pinned_}, {"supernodes", supernodes_}, {"linkType", "both"}, {"clickedId", ""}, {"sg_pos", ""}};
  const std::string start =
      fmt::format(R"({{"metadata":{},"qParams":{},"nodes":)", format_json_line(metadata), format_json_line(view));
  write_file(target, {start, nodes_, R"(,"links":[)", links_, "]}\n"});
}

Json local_metadata(const DescribedGraph& graph) {
  return {{"slug", graph.slug},     {"scan", "./data/features"},     {"transcoder_list", Json::array()},
          {"prompt", graph.prompt}, {"prompt_tokens", graph.tokens}, {"node_threshold", graph.node_threshold},
          {"schema_version", 1}};
}

NeuronpediaUpload::NeuronpediaUpload(std::string model_id, const std::string& address,
                                     const std::vector<std::string>& hosted)
    : model(std::move(model_id)), details(address.substr(0, address.find_last_not_of('/') + 1)) {
  if (!details.empty()) {
    if (model.empty()) bad_input("--neuronpedia.details needs --neuronpedia.model");
    // Neuronpedia's graph-provider.tsx takes a graph of these models without `schema_version` for one of its own older
    // graphs.
    if (model == "gemma-2-2b" || model == "qwen3-4b") {
      bad_input(
          "for {}, Neuronpedia ignores the address of --neuronpedia.details and would show other features. Leave that "
          "option out",
          model);
    }
    return;
  }
  const std::string first = fmt::format("{}/0-", model);
  if (!hosted.front().starts_with(first)) return;
  const std::string set = hosted.front().substr(first.size());
  for (std::size_t layer = 0; layer < hosted.size(); ++layer) {
    if (hosted[layer] != fmt::format("{}/{}-{}", model, layer, set)) return;
  }
  source_set = set;
}

Json NeuronpediaUpload::metadata(const DescribedGraph& graph) const {
  Json json = local_metadata(graph);
  json["scan"] = model;
  if (!source_set.empty()) json["feature_details"] = {{"neuronpedia_source_set", source_set}};
  if (details.empty()) return json;
  // With version 1, Neuronpedia looks only among the features that it hosts itself.
  json.erase("schema_version");
  json["feature_details"] = {{"feature_json_base_url", details}};
  return json;
}

}  // namespace mechgraph
