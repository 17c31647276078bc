#include "attribution/files/tracer_graph.hpp"

#include <fmt/compile.h>

#include <ranges>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// The viewer draws no more.
constexpr Index most_pinned = 200;
constexpr Index pinned_members = 8;

/// The viewer puts labels into its page as markup.
std::string inert(const std::string& label) {
  return replace_all(label, "<", "‹");
}

Json tracer_node(const AttributionGraph& graph, const GraphNode& node, const std::string& name, double cumulative) {
  const auto [kind, layer, position, index, value] = node;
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
    identify("logit", index, fmt::format("{}_{}_{}", layer + 1, index, position),
             fmt::format("L_{}-{}", index, position));
    json.update({{"layer", std::to_string(layer + 1)},
                 {"token_prob", value},
                 {"is_target_logit", node == graph.nodes[graph.nodes_of(kind).begin]},
                 {"influence", Json()},
                 {"clerp", fmt::format("Output \"{}\" (p={:.3f})", inert(name), value)}});
  }
  return json;
}

/// The first logits and the leading members of each supernode are pinned, and as many of the last tokens as then fit.
Json first_view(const GroupedGraph& grouped, const Json& groups, const std::vector<std::string>& ids) {
  const Range logits = grouped.graph.nodes_of(GraphNode::Kind::logit);
  std::vector<std::string> pinned(ids.begin() + logits.begin, ids.begin() + std::min(logits.end, logits.begin + 3));
  const Index each = std::clamp<Index>(most_pinned * 3 / 4 / std::max<Index>(std::ssize(groups), 1), 1, pinned_members);
  Json supernodes = Json::array();
  for (const Supernode& supernode : grouped.supernodes) {
    if (std::ssize(pinned) + each > most_pinned) break;
    std::vector<std::string> entry{inert(groups.at(supernodes.size()).at("name"))};
    for (const Index node : supernode.members | std::views::take(each)) entry.push_back(ids[node]);
    pinned.insert(pinned.end(), entry.begin() + 1, entry.end());
    supernodes.push_back(entry);
  }
  const Range tokens = grouped.graph.nodes_of(GraphNode::Kind::token);
  for (Index node = tokens.end - 1; node > tokens.begin && std::ssize(pinned) < most_pinned; --node)
    pinned.push_back(ids[node]);
  return {{"pinnedIds", pinned}, {"supernodes", supernodes}, {"linkType", "both"}, {"clickedId", ""}, {"sg_pos", ""}};
}

}  // namespace

TracerGraph::TracerGraph(const GroupedGraph& grouped, const Json& described) {
  const std::vector<double> cumulative = cumulative_shares(grouped.influence);
  std::vector<std::string> ids(grouped.graph.size());
  Json nodes = Json::array();
  for (const Index node : grouped.pruned.nodes) {
    const Json name = described.at("nodes").at(nodes.size()).value("name", Json());
    nodes.push_back(tracer_node(grouped.graph, grouped.graph.nodes[node], name.is_null() ? "" : name.get<std::string>(),
                                cumulative[node]));
    ids[node] = nodes.back().at("node_id");
  }
  view_ = first_view(grouped, described.at("groups"), ids);
  nodes_ = format_json_line(nodes);
  for (const KeptEdge& edge : grouped.pruned.edges) {
    links_ += fmt::format(FMT_COMPILE(R"({}{{"source":"{}","target":"{}","weight":{}}})"), links_.empty() ? "" : ",",
                          ids[edge.source], ids[edge.target], edge.weight);
  }
}

void TracerGraph::write(const Target& target, const Json& metadata) const {
  const std::string start =
      fmt::format(R"({{"metadata":{},"qParams":{},"nodes":)", format_json_line(metadata), format_json_line(view_));
  write_file(target, {start, nodes_, R"(,"links":[)", links_, "]}\n"});
}

Json local_metadata(const Json& described) {
  return {{"slug", described.at("slug")},
          {"scan", "./data/features"},
          {"transcoder_list", Json::array()},
          {"prompt", described.at("prompt")},
          {"prompt_tokens", described.at("tokens")},
          {"node_threshold", described.at("node_threshold")},
          {"schema_version", 1}};
}

Json neuronpedia_metadata(const Json& described, const std::string& model, const std::string& details) {
  Json metadata = local_metadata(described);
  metadata["scan"] = model;
  if (details.empty()) return metadata;
  // With version 1, Neuronpedia looks only among the features that it hosts itself.
  metadata.erase("schema_version");
  metadata["feature_details"] = {{"feature_json_base_url", details.substr(0, details.find_last_not_of('/') + 1)}};
  return metadata;
}

}  // namespace mechgraph
