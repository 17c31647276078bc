#include "features/queries/show_text.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

constexpr Index tokens_per_role = 8;
constexpr Index members_listed = 15;

/// The first items of a list, each as `describe` gives it.
template <typename Item, typename Describe>
std::string listed(const std::vector<Item>& list, Index count, const Describe& describe,
                   std::string_view separator = ", ") {
  std::vector<std::string> items;
  for (const Item& item : list | std::views::take(count)) items.push_back(std::invoke(describe, item));
  return fmt::to_string(fmt::join(items, separator));
}

std::string token_shares(const std::vector<TokenShare>& tokens, Index count) {
  return listed(tokens, count,
                [](const TokenShare& token) { return fmt::format("{:?} {:.0f}%", token.text, 100.0 * token.share); });
}

Facts profile_facts(const ShownFeature& shown) {
  std::vector<ShownLabel> labels = shown.labels;
  // A label that every document has says nothing.
  std::erase_if(labels,
                [](const ShownLabel& label) { return label.share < 0.01 || label.share >= 0.9999 * label.lift; });
  const auto label_text = [](const ShownLabel& label) {
    return fmt::format("{}={} {:.0f}% (lift {:.1f})", label.field, label.value, 100.0 * label.share, label.lift);
  };
  const auto effect = [](const ShownLogit& token) { return fmt::format("{:?} {:+.2f}", token.text, token.value); };
  const std::string tokens = token_shares(shown.fires_on, 6);
  const ShownLogits logits = shown.logits.value_or(ShownLogits());
  return {{"fires on", !is_high_norm(shown.high_norm_share)
                           ? tokens
                           : fmt::format("{}: {:.0f}% of its activation is on tokens of over {} times the median norm",
                                         high_norm_name, 100.0 * shown.high_norm_share, high_norm_ratio)},
          {"such as", is_high_norm(shown.high_norm_share) ? tokens : ""},
          {"in words", listed(shown.words, 6, &ShownWord::text)},
          {"labels", listed(labels, 4, label_text)},
          {"promotes", listed(logits.top, 6, effect)},
          {"suppresses", listed(logits.bottom, 6, effect)}};
}

/// Such as: money 5.1, ≈bank 3.2.
std::string weighted_items(const ShownCondition& condition) {
  const auto weighted = [](const ShownItem& item) { return fmt::format("{} {:+.2f}", item.text, item.weight); };
  const std::string items = listed(condition.items, max_motif_items, weighted);
  return condition.otherwise == 0 ? items : fmt::format("{:.2f}; {}", condition.otherwise, items);
}

Facts class_facts(const ShownMotif& motif) {
  const auto quoted = [](const std::string& text) { return fmt::format("{:?}", text); };
  Facts facts;
  for (const ShownCondition& condition : motif.conditions) {
    for (const ShownItem& item : condition.items) {
      if (!item.tokens || std::ranges::count(facts, item.text, &Facts::value_type::first) > 0) continue;
      facts.emplace_back(item.text, listed(*item.tokens, tokens_per_role, quoted, " ") +
                                        (std::ssize(*item.tokens) > tokens_per_role ? " …" : ""));
    }
  }
  return facts;
}

void add_examples(Document& document, const std::vector<ShownExample>& examples) {
  constexpr std::array headings{"where it is right", "where it misses", "where it fires wrongly"};
  for (std::size_t outcome = 0; outcome < headings.size(); ++outcome) {
    std::string lines;
    for (const ShownExample& example : examples) {
      if (example.outcome == outcome_names.at(outcome))
        lines +=
            fmt::format("  {:6.2f} for {:6.2f}  {}\n", example.predicted, example.activation, format_context(example));
    }
    if (!lines.empty())
      document.heading(fmt::format("{}: predicted, for the true value", headings.at(outcome))).lines(lines);
  }
}

void add_motif(Document& document, const ShownMotif& motif, const std::vector<ShownExample>& examples) {
  document.heading("motif");
  if (!motif.text) {
    document.text(
        std::isnan(motif.score)
            ? "none: it does not fire on the held-out documents, so no rule can be tested"
            : fmt::format("none: the best rule that was found has a held-out correlation of {:.2f}, which is too "
                          "low or not firm enough",
                          motif.score));
    return;
  }
  document.text(*motif.text)
      .text(fmt::format(
          "With these {} items, its correlation with the feature on held-out documents is {:.2f}. It fires where it "
          "predicts "
          "{:.2f} or more. There the feature is active in {:.0f}% of the cases, and has {:.0f}% of its activation.",
          motif.items, motif.score, motif.cutoff, 100.0 * motif.precision, 100.0 * motif.recall));
  std::string lines;
  for (Index last = 0; const ShownCondition& condition : motif.conditions) {
    const bool is_first = std::exchange(last, condition.rule) != condition.rule;
    lines += fmt::format("  {} {}: {}\n", is_first ? fmt::format("rule {}", condition.rule) : "     ×", condition.place,
                         weighted_items(condition));
  }
  document.lines(lines).facts(class_facts(motif));
  add_examples(document, examples);
}

/// Such as: money, bank (0.61).
std::string scored_name(const std::string& name, double score) {
  return std::isnan(score) ? name : fmt::format("{} ({:.2f})", name, score);
}

void add_descriptions(Document& document, const std::vector<Description>& descriptions) {
  if (descriptions.empty()) return;
  std::string lines;
  for (const Description& each : descriptions)
    lines += fmt::format("{}\n  {}\n  {}\n", each.text, each.byline(), fmt::join(each.score_lines(), "\n  "));
  document.heading("descriptions").lines(lines);
}

void add_ranges(Document& document, const ShownFeature& shown) {
  if (!shown.contexts.empty()) document.heading("strongest contexts").lines(format_contexts(shown.contexts));
  for (const ShownInterval& interval : shown.intervals) {
    if (interval.count == 0) continue;
    document.heading(fmt::format("from {:.3g} to {:.3g}: {} activations, on {}", interval.low, interval.high,
                                 with_commas(interval.count), token_shares(interval.fires_on, 4)));
    document.lines(format_contexts(interval.contexts));
  }
}

Facts role_facts(const ShownFeature& shown) {
  const auto edge_text = [](const ShownRoleEdge& edge) { return fmt::format("{:?} {:.1f}", edge.text, edge.score); };
  Facts facts;
  for (const Role role : {Role::before, Role::previous, Role::at, Role::next, Role::after}) {
    const std::string name(name_of(role));
    facts.emplace_back(name, listed(shown.roles.at(name), tokens_per_role, edge_text, " "));
  }
  return facts;
}

Table neighbor_table(const ShownFeature& shown) {
  Table table{{"feature", "similarity", "role similarity", "correlation", "decoder cosine", "name",
               "what adds most to the similarity"}};
  const auto reason = [](const SharedEntry& shared) { return fmt::format("{} {:.2f}", shared.entry, shared.adds); };
  for (const ShownNeighbor& neighbor : shown.neighbors) {
    table.push_back({std::to_string(neighbor.feature), figure(double{neighbor.similarity}),
                     figure(double{neighbor.role_similarity}), figure(double{neighbor.correlation}, 2),
                     figure(double{neighbor.decoder_cosine}, 2), shortened(neighbor.name.value_or(""), 32),
                     listed(neighbor.shared, 3, reason)});
  }
  return table;
}

std::string family_line(const DescribedFamily& family, const std::string& more) {
  if (family.family == unassigned) return "unassigned: the parts of the text do not agree on a family for it";
  const bool is_named_by_motif = family.motif && family.motif->is_in(family.name);
  return fmt::format("family {}: {} ({}{} features, stability {}{})", family.family, family.name,
                     is_named_by_motif ? fmt::format("score {:.2f}, ", family.motif->name_score) : "",
                     with_commas(family.size), figure(family.stability, 2), more);
}

}  // namespace

Document document_of(const ShownFeature& shown) {
  Document document;
  document.text(
      fmt::format("feature {}: {}", shown.feature, scored_name(shown.name.value_or("no name"), shown.name_score)));
  document.text(fmt::format("active on {:.3g}% of the tokens", 100 * shown.fraction));
  document.text(family_line(shown.family, "; membership " + figure(shown.membership, 2))).facts(profile_facts(shown));
  add_descriptions(document, shown.descriptions);
  if (shown.motif) add_motif(document, *shown.motif, shown.motif_examples);
  add_ranges(document, shown);
  document.heading("roles").facts(role_facts(shown)).heading("neighbours by " + shown.kernel);
  shown.neighbors.empty() ? document.text("none") : document.table(neighbor_table(shown));
  for (const std::string& note : shown.notes) document.text(note + ".");
  return document;
}

Document document_of(const ShownFamily& shown) {
  Document document;
  document.text(family_line(shown, ""));
  if (const std::optional<GroupMotif>& motif = shown.motif)
    document.facts({{"motif", scored_name(motif->text.empty() ? "none" : motif->text, motif->score)}});
  if (!shown.contexts.empty())
    document.heading("its most typical members, each with its strongest context")
        .lines(format_contexts(shown.contexts));
  Table members{{"feature", "name"}};
  for (Index i = 0; i < std::min(members_listed, std::ssize(shown.members)); ++i)
    members.push_back({std::to_string(shown.members[i]), shown.member_names[i].value_or("")});
  return document.heading("members").table(members).text(
      std::ssize(shown.members) > members_listed ? "--json lists all." : "");
}

}  // namespace mechgraph
