#include "report/features/feature_data.hpp"

#include <ranges>

#include "io/utf8.hpp"

namespace mechgraph {
namespace {

constexpr Index tokens_per_role = 8;
constexpr Index nodes_shown = 60;
constexpr Index edges_shown = 100;
constexpr Index shares_shown = 8;

/// How many of these tokens, from the first, make whole characters together. It is 1 if none do.
Index character_length(std::span<const TokenId> tokens, const Vocabulary& vocabulary) {
  for (Index length = 1; length <= std::min<Index>(std::ssize(tokens), 8); ++length) {
    if (is_utf8(vocabulary.bytes(tokens.first(length)))) return length;
  }
  return 1;
}

}  // namespace

FeatureData::FeatureData(const RunReader& run, const Passages* passages) : run_(&run), passages_(passages) {
  if (run.motifs) motifs_.emplace(*run.motifs, run.vocabulary);
  for (TokenId token = 0; token < run.vocabulary.size(); ++token) {
    quoted_.push_back(JsonText().text(run.vocabulary.text(token)).str());
    is_whole_.push_back(is_utf8(run.vocabulary.bytes({&token, 1})));
  }
}

JsonText& FeatureData::add_token(JsonText& json, TokenId token) const {
  return static_cast<std::size_t>(token) < quoted_.size() ? json.raw(quoted_[token])
                                                          : json.text(run_->vocabulary.text(token));
}

void FeatureData::add_graph(JsonText& json, const FeatureGraph& graph) const {
  json.open("{").key("events").whole(graph.events.size()).key("all_edges").whole(graph.edges.size());
  json.key("roles").list(std::views::iota(std::size_t{0}, role_names.size()), [&](std::size_t role) {
    json.list(std::ranges::equal_range(graph.roles, static_cast<Role>(role), {}, &RoleEdge::role) |
                  std::views::take(tokens_per_role),
              [&](const RoleEdge& edge) { add_token(json.open(), edge.token).figure(edge.score).close(); });
  });
  json.key("nodes").list(graph.nodes | std::views::take(nodes_shown),
                         [&](const Node& node) { add_token(json.open(), node.token).whole(node.count).close(); });
  // The heaviest first, and else in their order.
  std::vector<std::pair<std::int32_t, std::int32_t>> ranked;
  for (std::int32_t i = 0; i < std::ssize(graph.edges); ++i) {
    if (graph.edges[i].b < nodes_shown) ranked.emplace_back(-graph.edges[i].weight, i);
  }
  const auto end = ranked.begin() + std::min(edges_shown, std::ssize(ranked));
  std::ranges::nth_element(ranked, end);
  std::sort(ranked.begin(), end);
  json.key("edges").list(std::span(ranked.begin(), end) | std::views::values, [&](std::int32_t i) {
    json.whole(graph.edges[i].a).whole(graph.edges[i].b).whole(graph.edges[i].weight);
  });
  json.close('}');
}

FeatureData::Spelled FeatureData::add_tokens(JsonText& json, const Passage& passage,
                                             std::span<const Event> nearby) const {
  const Window window = passages_->window(passage);
  const Index start = passage.center.position - window.center;
  auto event = std::ranges::lower_bound(nearby, start, {}, &Event::position);
  Spelled spelled;
  auto& [number, center, values] = spelled;
  json.key("tokens").open();
  for (Index at = 0; at < std::ssize(window.tokens); ++number) {
    const std::span<const TokenId> rest = window.tokens.subspan(at);
    const bool is_whole = static_cast<std::size_t>(rest[0]) >= is_whole_.size() || is_whole_[rest[0]];
    const Index length = is_whole ? 1 : character_length(rest, run_->vocabulary);
    if (length == 1) {
      add_token(json, rest[0]);
    } else {
      json.text(run_->vocabulary.bytes(rest.first(length)));
    }
    if (at <= window.center) center = number;
    for (at += length; event != nearby.end() && event->position < start + at; ++event) {
      if (values.empty() || values.back().first != number) values.emplace_back(number, event->value);
      values.back().second = std::max(values.back().second, event->value);
    }
  }
  json.close();
  return spelled;
}

// `values` lists pairs of a token's number and its activation.
void FeatureData::add_context(JsonText& json, const Passage& passage, std::span<const Event> nearby) const {
  const auto [tokens, center, values] = add_tokens(json.open("{"), passage, nearby);
  json.key("center").whole(center).key("values");
  json.list(values, [&](const auto& pair) { json.open().whole(pair.first).figure(pair.second).close(); });
  json.key("source").text(passage.origin < 0
                              ? fmt::format("position {}", passage.center.position)
                              : fmt::format("{} #{}", passages_->origins[passage.origin], passage.document));
  json.close('}');
}

void FeatureData::add_contexts(JsonText& json, Index place, Index interval) const {
  std::vector<Passage> chosen;
  if (passages_ != nullptr) {
    std::ranges::copy_if(passages_->features[place].contexts, std::back_inserter(chosen),
                         [&](const Passage& passage) { return passage.interval == interval; });
  }
  std::ranges::stable_sort(chosen, std::greater(), [](const Passage& passage) { return passage.center.value; });
  json.key("contexts").list(chosen, [&](const Passage& passage) {
    add_context(json, passage, passages_->features[place].nearby);
  });
}

void FeatureData::add_shares(JsonText& json, const std::vector<Share>& tokens) const {
  json.key("tokens").list(tokens | std::views::take(shares_shown),
                          [&](const Share& token) { add_token(json.open(), token.item).figure(token.share).close(); });
}

void FeatureData::add_labels(JsonText& json, const std::vector<Share>& labels) const {
  const LabelTable& table = run_->label_table();
  // A label that every document has says nothing.
  const auto tells = [&](const Share& label) {
    return label.share >= 0.01 && label.item < std::ssize(table.labels) && table.labels[label.item].share < 0.9999;
  };
  json.key("labels").list(labels | std::views::filter(tells) | std::views::take(shares_shown), [&](const Share& label) {
    json.open()
        .text(table.text(label.item))
        .figure(label.share)
        .figure(label.share / table.labels[label.item].share)
        .close();
  });
}

void FeatureData::add_profile(JsonText& json, const FeatureGraph& graph, const Profile& profile, Index place) const {
  Histogram histogram = passages_ != nullptr ? passages_->features[place].histogram : Histogram();
  if (passages_ == nullptr) {
    for (const Event& event : graph.events) histogram.add(event.value);
  }
  json.key("histogram").list(histogram.counts, [&](Index count) { json.whole(count); });
  json.key("bin_width").raw(fmt::to_string(histogram.bin_width));
  add_contexts(json, place, interval_count);
  if (!run_->profiles) return;
  add_shares(json.key("highest").figure(profile.highest), profile.tokens);
  json.key("high_norm_share").figure(profile.high_norm_share);
  add_labels(json, profile.labels);
  json.key("words").list(profile.words | std::views::take(shares_shown),
                         [&](const Word& word) { json.open().text(word.text).figure(word.share).close(); });
  json.key("intervals").list(std::views::iota(Index{0}, interval_count), [&](Index i) {
    add_shares(json.open("{").key("count").whole(profile.intervals.at(i).count), profile.intervals.at(i).tokens);
    add_contexts(json, place, i);
    json.close('}');
  });
}

void FeatureData::add_motif(JsonText& json, const ScoredMotif& motif, Index place) const {
  if (!motifs_) return;
  const ShownMotif shown = motifs_->describe(motif);
  json.key("motif").open("{").key("score").figure(shown.score);
  if (shown.text) {
    json.key("text").text(*shown.text).key("items").whole(shown.items).key("cutoff").figure(shown.cutoff);
    json.key("precision").figure(shown.precision).key("recall").figure(shown.recall);
    json.key("conditions").list(shown.conditions, [&](const ShownCondition& condition) {
      json.open().whole(condition.rule).text(condition.place).figure(condition.otherwise);
      for (const auto& [text, weight, tokens] : condition.items) {
        json.open().text(text).figure(weight);
        for (std::size_t i = 0; tokens && i < std::min<std::size_t>(tokens->size(), shares_shown); ++i)
          json.text((*tokens)[i]);
        json.close();
      }
      json.close();
    });
  }
  json.close('}');
  if (passages_ == nullptr) return;
  const Passages::OfFeature& own = passages_->features[place];
  json.key("examples").list(motif.examples, [&](const MotifExample& example) {
    json.open().whole(static_cast<int>(example.outcome)).figure(example.predicted).figure(example.event.value);
    add_context(json, *std::ranges::find(own.contexts, example.event, &Passage::center), own.nearby);
    json.close();
  });
}

void FeatureData::add_logits(JsonText& json, const ExtremeLogits& logits, Index row) const {
  const auto add_side = [&](const TokenEffects& effects) {
    json.list(std::views::iota(row * logits.per_feature, (row + 1) * logits.per_feature),
              [&](Index i) { add_token(json.open(), effects.tokens[i]).figure(effects.values[i]).close(); });
  };
  json.key("logits").open("{").key("top");
  add_side(logits.top);
  json.key("bottom");
  add_side(logits.bottom);
  json.close('}');
}

}  // namespace mechgraph
