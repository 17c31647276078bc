#include "report/features/feature_data.hpp"

#include <cmath>
#include <ranges>

#include "io/utf8.hpp"

namespace mechgraph {
namespace {

constexpr Index tokens_per_role = 8;
constexpr Index nodes_shown = 60;
constexpr Index edges_shown = 100;
constexpr Index shares_shown = 8;

/// `values` lists pairs of a token's number and its activation. Tokens that make one character are joined, and take the
/// highest.
Json context_data(const Passage& context, const Vocabulary& vocabulary, const std::vector<std::string>& origins) {
  const std::span<const TokenId> tokens = context.tokens;
  Json result{{"values", Json::array()}};
  result["source"] = context.origin < 0 ? fmt::format("position {}", context.position)
                                        : fmt::format("{} #{}", origins[context.origin], context.document);
  Json texts;
  for (Index at = 0; at < std::ssize(tokens);) {
    Index length = 1;
    const auto is_whole = [&] { return is_utf8(vocabulary.bytes(tokens.subspan(at, length))); };
    while (length < 8 && at + length < std::ssize(tokens) && !is_whole()) ++length;
    if (length > 1 && !is_whole()) length = 1;
    if (at <= context.center) result["center"] = texts.size();
    if (const float value = std::ranges::max(std::span(context.values).subspan(at, length)); value != 0)
      result["values"].push_back({texts.size(), rounded(value)});
    texts.push_back(escape_invalid_bytes(vocabulary.bytes(tokens.subspan(at, length))));
    at += length;
  }
  result["tokens"] = std::move(texts);
  return result;
}

Json token_data(const std::vector<Share>& tokens, const Vocabulary& vocabulary) {
  Json list = Json::array();
  for (const auto& [token, share] : tokens | std::views::take(shares_shown))
    list.push_back(Json::array({vocabulary.text(token), rounded(share)}));
  return list;
}

/// A label that every document has says nothing.
Json label_data(const std::vector<Share>& labels, const LabelTable& table) {
  Json list = Json::array();
  for (const auto& [id, share] : labels) {
    const double usual = id < std::ssize(table.labels) ? table.labels[id].share : 1;
    if (std::ssize(list) < shares_shown && share >= 0.01 && usual < 0.9999)
      list.push_back(Json::array({table.text(id), rounded(share), rounded(share / usual)}));
  }
  return list;
}

}  // namespace

Json graph_data(const FeatureGraph& graph, const Vocabulary& vocabulary) {
  Json roles(role_names.size(), Json::array());
  for (const RoleEdge& edge : graph.roles) {
    Json& list = roles[static_cast<std::size_t>(edge.role)];
    if (std::ssize(list) < tokens_per_role)
      list.push_back(Json::array({vocabulary.text(edge.token), rounded(edge.score)}));
  }
  Json nodes = Json::array();
  for (const Node& node : graph.nodes | std::views::take(nodes_shown))
    nodes.push_back(Json::array({vocabulary.text(node.token), node.count}));
  std::vector<Edge> edges = graph.edges;
  std::erase_if(edges, [](const Edge& edge) { return edge.b >= nodes_shown; });
  std::ranges::stable_sort(edges, std::greater(), &Edge::weight);
  std::vector<std::int32_t> triples;
  for (const Edge& edge : edges | std::views::take(edges_shown))
    triples.insert(triples.end(), {edge.a, edge.b, edge.weight});
  return {{"events", graph.events.size()},
          {"roles", std::move(roles)},
          {"nodes", std::move(nodes)},
          {"edges", triples},
          {"all_edges", graph.edges.size()}};
}

Json profile_data(const RunReader& run, const FeatureGraph& graph, const Profile& profile,
                  const Passages::OfFeature* passages, const std::vector<std::string>& origins) {
  Passages::OfFeature found = passages != nullptr ? *passages : Passages::OfFeature();
  if (passages == nullptr) {
    for (const Event& event : graph.events) found.histogram.add(event.value);
  }
  std::ranges::stable_sort(found.contexts, std::greater(),
                           [](const Passage& passage) { return passage.values[passage.center]; });
  std::vector<Json> contexts(interval_count + 1, Json::array());
  for (const Passage& passage : found.contexts)
    contexts[passage.interval].push_back(context_data(passage, run.vocabulary, origins));

  Json data{{"contexts", std::move(contexts.back())},
            {"histogram", found.histogram.counts},
            {"bin_width", found.histogram.bin_width}};
  if (!run.profiles) return data;
  data.update({{"highest", rounded(profile.highest)},
               {"tokens", token_data(profile.tokens, run.vocabulary)},
               {"labels", label_data(profile.labels, run.label_table())},
               {"words", Json::array()}});
  for (const Word& word : profile.words | std::views::take(shares_shown))
    data["words"].push_back(Json::array({word.text, rounded(word.share)}));
  for (Index i = 0; i < interval_count; ++i) {
    const Interval& interval = profile.intervals.at(i);
    data["intervals"].push_back({{"count", interval.count},
                                 {"tokens", token_data(interval.tokens, run.vocabulary)},
                                 {"contexts", std::move(contexts[i])}});
  }
  return data;
}

Json logit_data(const ExtremeLogits& logits, Index row, const Vocabulary& vocabulary) {
  Json data;
  for (const auto& [side, effects] : {std::pair{"top", &logits.top}, {"bottom", &logits.bottom}}) {
    for (Index i = row * logits.per_feature; i < (row + 1) * logits.per_feature; ++i)
      data[side].push_back(Json::array({vocabulary.text(effects->tokens[i]), rounded(effects->values[i])}));
  }
  return data;
}

double rounded(double value) {
  if (value == 0) return 0;
  const double digits = 2 - std::floor(std::log10(std::abs(value)));
  const double scale = std::pow(10, std::abs(digits));
  return digits > 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale;
}

}  // namespace mechgraph
