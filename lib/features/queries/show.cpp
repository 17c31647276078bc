#include "features/queries/show.hpp"

#include <ranges>

#include "features/queries/contexts.hpp"
#include "features/results/catalog.hpp"
#include "features/results/likeness.hpp"
#include "features/results/logit_file.hpp"

namespace mechgraph {
namespace {

constexpr Index shared_entries = 4;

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
  const PackedMap pair(kernel.map_all({graph, run.graphs.read(neighbor.item)}, inputs), kernel.normalization);
  SpreadRow own(pair);
  own.load(0);
  for (const MapEntry& term : own.leading_terms(1, shared_entries)) {
    entries.push_back({{"entry", kernel.describe(term.key, inputs, run.vocabulary)}, {"adds", term.value}});
  }
  return entries;
}

Json describe_logits(const RunReader& run, Index row) {
  const std::optional<ExtremeLogits> logits = read_logits(run.folder.logits(), {row, row + 1});
  if (!logits) return {};
  Json json;
  for (const auto& [side, effects] : {std::pair{"top", &logits->top}, {"bottom", &logits->bottom}}) {
    for (Index i = 0; i < logits->per_feature; ++i)
      json[side].push_back({{"id", effects->tokens[i]},
                            {"text", run.vocabulary.text(effects->tokens[i])},
                            {"value", effects->values[i]}});
  }
  return json;
}

Json describe_profile(const RunReader& run, FeatureId feature, std::optional<ContextDescriber>& contexts) {
  Json json{
      {"fires_on", Json::array()}, {"words", Json::array()}, {"labels", Json::array()}, {"intervals", Json::array()}};
  if (!run.profiles) return json;
  const Profile profile = run.profiles->read(feature);
  json["fires_on"] = describe_tokens(profile.tokens, run.vocabulary);
  for (const Word& word : profile.words) json["words"].push_back({{"text", word.text}, {"share", word.share}});
  for (const auto& [id, share] : run.sources ? profile.labels : std::vector<Share>()) {
    const Label& label = run.label_table().labels.at(id);
    json["labels"].push_back({{"field", run.label_table().fields[label.field]},
                              {"value", label.value},
                              {"share", share},
                              {"lift", share / label.share}});
  }
  for (Index i = interval_count - 1; i >= 0; --i) {
    const Interval& interval = profile.intervals.at(i);
    Json drawn = Json::array();
    for (const Event& event : interval.drawn) {
      if (contexts) drawn.push_back(contexts->describe(feature, event));
    }
    json["intervals"].push_back({{"low", double{profile.highest} * i / interval_count},
                                 {"high", double{profile.highest} * (i + 1) / interval_count},
                                 {"count", interval.count},
                                 {"fires_on", describe_tokens(interval.tokens, run.vocabulary)},
                                 {"contexts", drawn}});
  }
  return json;
}

Json describe_neighbors(const RunReader& run, const GraphKernel& kernel, const DictionaryMap& map,
                        const FeatureGraph& graph, Index count) {
  const Index row = run.row_of(graph.id);
  const std::vector<Likeness> likeness =
      read_likeness(run.folder.neighbors(), std::string(kernel.name), {row, row + 1});
  Json list = Json::array();
  for (const Neighbor& neighbor : map.neighbors[row] | std::views::take(count)) {
    if (neighbor.item < 0) break;
    Json entry = likeness[list.size()].to_json();
    entry.update({{"feature", run.feature_ids[neighbor.item]},
                  {"similarity", neighbor.similarity},
                  {"family", map.families.labels[neighbor.item]},
                  {"shared", explain(run, kernel, graph, neighbor)}});
    list.push_back(entry);
  }
  return list;
}

Json notes_on(const RunReader& run) {
  Json notes = Json::array();
  if (!run.profiles) {
    notes.push_back(run.how_to_add("profiles, which have what a feature fires on and its contexts by interval"));
  } else if (!std::filesystem::exists(run.folder.logits())) {
    notes.push_back(run.how_to_add("logits") + ". They need the model, and the dictionary as --sae.name");
  }
  return notes;
}

}  // namespace

Options ShowSettings::options() {
  return {integer_option("family", family, 0, max_features, "none", "show this family, in place of a feature"),
          choice_option("kernel.type", kernel, kernel_names(),
                        "the map to take neighbours and families from; by default role"),
          integer_option("contexts", contexts, 0, 20'000, "the strongest contexts to show; 0 shows no context at all"),
          integer_option("neighbors", neighbors, 0, neighbor_count, "neighbours to show")};
}

Json describe_feature(const RunReader& run, Index feature, const ShowSettings& settings) {
  const GraphKernel& kernel = find_kernel(settings.kernel.empty() ? run.main_kernel() : settings.kernel);
  const Index row = run.row_of(feature);
  const FeatureGraph graph = run.graphs.read(row);
  const DictionaryMap map = run.map(std::string(kernel.name));
  std::optional<ContextDescriber> contexts = settings.contexts > 0 ? ContextDescriber::open(run) : std::nullopt;
  const std::string name = run.given_names.of_feature(feature);
  Json description{{"feature", feature},
                   {"name", name.empty() ? Json() : Json(name)},
                   {"fraction", graph.fraction},
                   {"events", graph.events.size()},
                   {"kernel", kernel.name},
                   {"cluster", map.clusters[row]},
                   {"family", map.families.describe(map.families.labels[row])},
                   {"membership", map.families.membership.empty() ? Json() : Json(map.families.membership[row])},
                   {"logits", describe_logits(run, row)},
                   {"roles", describe_roles(graph, run.vocabulary)},
                   {"contexts", contexts ? contexts->strongest(graph, settings.contexts) : Json::array()},
                   {"neighbors", describe_neighbors(run, kernel, map, graph, settings.neighbors)},
                   {"notes", notes_on(run)}};
  description.update(describe_profile(run, graph.id, contexts));
  return description;
}

Json describe_family(const RunReader& run, Index family, const ShowSettings& settings) {
  const DictionaryMap map = run.map(settings.kernel.empty() ? run.main_kernel() : settings.kernel);
  if (family >= map.families.size())
    bad_input("there is no family {}: the run's go from 0 to {}", family, map.families.size() - 1);
  const std::vector<Index> rows = ranked_members(map)[family];
  Json description = map.families.describe(family);
  description.update({{"members", subset(map.feature_ids, rows)}, {"contexts", Json::array()}});
  std::optional<ContextDescriber> contexts = settings.contexts > 0 ? ContextDescriber::open(run) : std::nullopt;
  if (!contexts) return description;
  for (const Index row : rows | std::views::take(settings.contexts)) {
    Json context = contexts->strongest(run.graphs.read(row), 1).at(0);
    context["feature"] = map.feature_ids[row];
    description["contexts"].push_back(context);
  }
  return description;
}

}  // namespace mechgraph
