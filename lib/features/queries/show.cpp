#include "features/queries/show.hpp"

#include <fmt/ranges.h>

#include <ranges>
#include <set>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "features/activations/contexts.hpp"
#include "features/kernels/role.hpp"
#include "io/table.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

constexpr std::size_t tokens_per_role = 8;
constexpr Index shared_entries = 4;

Json describe_context(const Context& context, const Event& event, const Vocabulary& vocabulary) {
  const std::span<const TokenId> tokens = context.tokens;
  const auto text = [&](std::span<const TokenId> some) { return escape_invalid_bytes(vocabulary.bytes(some)); };
  return {{"position", event.position},
          {"activation", event.value},
          {"before", text(tokens.first(context.center))},
          {"at", text(tokens.subspan(context.center, 1))},
          {"after", text(tokens.subspan(context.center + 1))},
          {"tokens", context.tokens},
          {"activations", context.values},
          {"center", context.center}};
}

/// A window that occurs again is shown once.
Json strongest_contexts(const RunReader& run, const FeatureGraph& graph, Index count) {
  std::vector<Event> events = graph.events;
  std::ranges::stable_sort(events, std::greater(), &Event::value);
  const ContextReader reader(run.activations());
  std::set<std::vector<TokenId>> seen;
  Json contexts = Json::array();
  for (auto event = events.begin(); event != events.end() && std::ssize(contexts) < count; ++event) {
    const Context context = reader.read(event->position, run.settings.graph.window, graph.id);
    if (context.values[context.center] != event->value) {
      bad_input("{} no longer holds the activations of these graphs", run.activations().string());
    }
    if (seen.insert(context.tokens).second) contexts.push_back(describe_context(context, *event, run.vocabulary));
  }
  return contexts;
}

Json describe_roles(const FeatureGraph& graph, const Vocabulary& vocabulary) {
  Json roles;
  for (const std::string_view name : role_names) roles[name] = Json::array();
  for (const RoleEdge& edge : graph.roles) {
    roles[name_of(edge.role)].push_back(
        {{"token", edge.token}, {"text", vocabulary.text(edge.token)}, {"score", edge.score}});
  }
  return roles;
}

/// The largest terms of the inner product, as parts of the similarity.
Json explain(const RunReader& run, const GraphKernel& kernel, const FeatureGraph& graph, const Neighbor& neighbor) {
  Json entries = Json::array();
  // A dimension of the residual stream explains nothing.
  if (kernel.reads == GraphKernel::Reads::decoder) return entries;
  const KernelInputs inputs = run.settings.kernel_inputs();
  std::vector<MapEntry> mine = kernel.map(graph, inputs);
  std::vector<MapEntry> theirs = kernel.map(run.graphs.read(neighbor.item), inputs);
  merge_keys(mine);
  merge_keys(theirs);
  for (const MapEntry& term : leading_terms(mine, theirs, neighbor.similarity, shared_entries)) {
    entries.push_back({{"entry", kernel.describe(term.key, inputs, run.vocabulary)}, {"adds", term.value}});
  }
  return entries;
}

std::string format_contexts(const Json& contexts) {
  const auto unquoted = [](const Json& text) {
    const std::string quoted = fmt::format("{:?}", text.get<std::string>());
    return replace_all(std::string_view(quoted).substr(1, quoted.size() - 2), "\\\"", "\"");
  };
  std::string text;
  for (const Json& context : contexts) {
    text += fmt::format("  {:7.3f}  {}⟦{}⟧{}\n", context.at("activation").get<double>(), unquoted(context.at("before")),
                        unquoted(context.at("at")), unquoted(context.at("after")));
  }
  return text.empty() ? "" : "\ncontexts\n" + text;
}

std::string format_roles(const Json& roles) {
  std::string text = "\nroles\n";
  for (const Role role : {Role::before, Role::previous, Role::at, Role::next, Role::after}) {
    text += fmt::format("  {:<9}", name_of(role));
    const Json& edges = roles.at(name_of(role));
    for (std::size_t i = 0; i < std::min(edges.size(), tokens_per_role); ++i) {
      text += fmt::format(" {:?} {}", edges[i].at("text").get<std::string>(), figure(edges[i].at("score"), 1));
    }
    text += "\n";
  }
  return text;
}

std::string format_neighbors(const Json& description) {
  std::string text;
  for (const Json& neighbor : description.at("neighbors")) {
    std::vector<std::string> reasons;
    for (const Json& entry : neighbor.at("shared")) {
      reasons.push_back(fmt::format("{} {}", entry.at("entry").get<std::string>(), figure(entry.at("adds"), 2)));
    }
    text += fmt::format("  {:>7}  {}  {}\n", neighbor.at("feature").dump(), figure(neighbor.at("similarity")),
                        fmt::join(reasons, ", "));
  }
  return fmt::format("\nneighbours by {}, and what adds most to each similarity\n{}",
                     description.at("kernel").get<std::string>(), text.empty() ? "  none\n" : text);
}

}  // namespace

Options ShowSettings::options() {
  return {choice_option("kernel.type", kernel, kernel_names(), "the map to take neighbours from; by default role"),
          integer_option("contexts", contexts, 0, 20'000, "contexts to show"),
          integer_option("neighbors", neighbors, 0, neighbor_count, "neighbours to show")};
}

Json describe_feature(const RunReader& run, Index feature, const ShowSettings& settings) {
  const GraphKernel& kernel = find_kernel(settings.kernel.empty() ? run.main_kernel() : settings.kernel);
  const Index row = run.row_of(feature);
  const FeatureGraph graph = run.graphs.read(row);
  const DictionaryMap map = run.map(std::string(kernel.name));
  Json description{{"feature", feature},
                   {"fraction", graph.fraction},
                   {"events", graph.events.size()},
                   {"kernel", kernel.name},
                   {"cluster", map.clusters[row]},
                   {"family", map.families.describe(map.families.labels[row])},
                   {"membership", map.families.membership.empty() ? Json() : Json(map.families.membership[row])},
                   {"roles", describe_roles(graph, run.vocabulary)},
                   {"contexts", Json::array()},
                   {"neighbors", Json::array()}};
  try {
    description["contexts"] = strongest_contexts(run, graph, settings.contexts);
  } catch (const InputError& error) {
    // A run is often copied off a cluster without its activations.
    warn(fmt::format("no contexts can be shown: {}", error.what()));
  }
  for (const Neighbor& neighbor : map.neighbors[row] | std::views::take(settings.neighbors)) {
    if (neighbor.item < 0) break;
    description["neighbors"].push_back({{"feature", run.feature_ids[neighbor.item]},
                                        {"similarity", neighbor.similarity},
                                        {"family", map.families.labels[neighbor.item]},
                                        {"shared", explain(run, kernel, graph, neighbor)}});
  }
  return description;
}

std::string format_feature(const Json& description) {
  const Json& family = description.at("family");
  return fmt::format("feature {}: active on {:.3g}% of the tokens, {} events, cluster {}\n",
                     description.at("feature").dump(), 100 * description.at("fraction").get<double>(),
                     description.at("events").dump(), description.at("cluster").dump()) +
         fmt::format("family {}: {} ({} features, stability {}; membership {})\n", family.at("family").dump(),
                     family.at("name").get<std::string>(), family.at("size").dump(), figure(family.at("stability"), 2),
                     figure(description.at("membership"), 2)) +
         format_contexts(description.at("contexts")) + format_roles(description.at("roles")) +
         format_neighbors(description);
}

}  // namespace mechgraph
