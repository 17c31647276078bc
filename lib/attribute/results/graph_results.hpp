#pragma once

#include <array>

#include "base/typed_json.hpp"
#include "base/version.hpp"
#include "circuits/results/setting.hpp"
#include "dictionary_set/names/used_dictionary.hpp"
#include "io/formats.hpp"

// The results of `attribute`, whose files docs/files.md lists.

namespace mechgraph {

class FeatureNames;

inline constexpr const char* described_graph_format = "mechgraph.attribution-groups";
inline constexpr const char* experiment_format = "mechgraph.attribution-experiment";

/// The names of one graph's files.
struct GraphFiles {
  std::string slug;

  std::string matrix() const { return slug + ".h5"; }
  std::string tracer() const { return slug + ".json"; }
  std::string neuronpedia() const { return slug + ".neuronpedia.json"; }
  /// This file is written last, and marks the graph as finished.
  std::string groups() const { return slug + groups_ending; }
  /// A folder with one file for each experiment.
  std::string experiments() const { return "experiments/" + slug; }

  static constexpr const char* groups_ending = ".groups.json";
};

struct ExplainedLogit {
  TokenId token;
  /// The token's text, or for a difference the texts of both tokens in quotes.
  std::string text;
  double probability;
  /// For a difference, the token whose logit is subtracted.
  std::optional<TokenId> minus;
};
MECHGRAPH_JSON(ExplainedLogit, token, text, probability, minus)

/// What an intervention does. Each list has a value for each explained logit.
struct InterventionOutcome {
  Index features = 0;
  /// The changes of the logits that the graph predicts. Null if a changed feature is not in the graph.
  Nullable<std::vector<double>> predicted;
  /// The changes of the logits that were measured in the model. The JSON key is "true".
  std::vector<double> measured;
  std::vector<double> probabilities;
  /// The likeliest next token after the intervention.
  std::string token;
  double probability = 0;
};
MECHGRAPH_JSON_AFTER(InterventionOutcome, (json = {{"true", value.measured}}),
                     json_fields::read(json, "true", value.measured), features, predicted, probabilities, token,
                     probability)

/// A layer, a position and a feature.
using FeaturePlace = std::array<Index, 3>;

/// A group as it was when an experiment named it.
struct AskedGroup {
  Index group;
  std::string name;
  /// The group's members, sorted.
  std::vector<FeaturePlace> features;
};
MECHGRAPH_JSON(AskedGroup, group, name, features)

/// One value of --intervene on one prompt. If it finds no features to change, it has no figures.
struct InterventionResult : InterventionOutcome {
  /// `asked` is the value as it was typed. `name` has its groups as the graph numbers them now.
  std::string asked, name;
  std::string freeze;
  std::vector<AskedGroup> groups;
  std::vector<ExplainedLogit> logits;
  /// A group that the intervention names, and that the graph did not have.
  std::optional<Index> missing_group;
};
MECHGRAPH_JSON_DERIVED(InterventionResult, InterventionOutcome, asked, name, freeze, groups, logits, missing_group)

/// A file in experiments/SLUG.
struct StoredExperiment : InterventionResult {
  std::string format = experiment_format;
  Index version = format_version;
  std::string fingerprint, slug;
  /// Orders the experiments of one graph.
  Index number = 0;
};
MECHGRAPH_JSON_DERIVED(StoredExperiment, InterventionResult, format, version, fingerprint, slug, number)

/// Whether two features of one group move the logits alike.
struct GroupCheck {
  Index features = 0;
  /// The number of pairs of features that share a group.
  Index pairs = 0;
  /// The share of pairs that move the logits alike: in the real groups, and in random groups.
  double alike = 0, chance = 0;
  /// Unset for a check that is pooled over several graphs.
  std::optional<double> p_value;
};
MECHGRAPH_JSON(GroupCheck, features, pairs, alike, chance, p_value)

/// What a feature's run says of it. A token or a logit has only a name, and an error none.
struct FeatureCaption {
  Nullable<std::string> name;
  Nullable<Index> family;
  std::optional<std::string> fires_on, promotes;
};
MECHGRAPH_JSON(FeatureCaption, name, family, fires_on, promotes)

/// For some edges of a node, the node at the other end and the weight.
using WeightedEnds = std::vector<std::pair<Index, double>>;

struct KeptNode : FeatureCaption {
  Index node;
  std::string kind;
  Index layer, position, index;
  double value, influence;
  /// The box that stands for this node in the drawing.
  std::string unit;
  WeightedEnds inputs, outputs;
};
MECHGRAPH_JSON_DERIVED(KeptNode, FeatureCaption, node, kind, layer, position, index, value, influence, unit, inputs,
                       outputs)

struct DescribedGroup {
  Index group = 0;
  std::string name;
  Index position, first_layer, last_layer;
  double mean_layer;
  /// Node numbers, the most influential first.
  std::vector<Index> members;
  double flow, direct_flow;
  std::vector<std::string> promotes;
  InterventionOutcome ablated = InterventionOutcome();
};
MECHGRAPH_JSON(DescribedGroup, group, name, position, first_layer, last_layer, mean_layer, members, flow, direct_flow,
               promotes, ablated)

struct UnitFlow {
  std::string source, target;
  double flow;
};
MECHGRAPH_JSON(UnitFlow, source, target, flow)

/// The facts about a graph that both SLUG.groups.json and summary.json hold.
struct GraphFacts {
  std::string slug, prompt, fingerprint;
  Index features = 0, left_out = 0, edges = 0, kept_features = 0, kept_edges = 0;
  double grouped_share = 0, replacement = 0, completeness = 0;
  /// What was frozen when its groups were ablated and checked.
  std::string freeze;
  Nullable<GroupCheck> check;
};
MECHGRAPH_JSON(GraphFacts, slug, prompt, fingerprint, features, left_out, edges, kept_features, kept_edges,
               grouped_share, replacement, completeness, freeze, check)

/// SLUG.groups.json
struct DescribedGraph : GraphFacts {
  std::string format = described_graph_format;
  Index version = format_version;
  /// The fingerprints of SLUG.h5, and of the runs that named the nodes.
  std::string matrix_fingerprint, names_fingerprint;
  Index layers = 0;
  /// The transcoders' context, if the prompt is longer.
  std::optional<Index> exceeded_context;
  double node_threshold = 0, edge_threshold = 0;
  std::vector<std::string> tokens;
  std::vector<ExplainedLogit> logits;
  /// By rising node number.
  std::vector<KeptNode> nodes;
  std::vector<DescribedGroup> groups;
  std::vector<UnitFlow> flows;
  /// For circuit-tracer's viewer: each group's label, and then the ids of its pinned members.
  std::vector<std::vector<std::string>> viewer_groups;
  /// From the files in experiments/SLUG.
  std::vector<InterventionResult> interventions;
};
MECHGRAPH_JSON_DERIVED(DescribedGraph, GraphFacts, format, version, matrix_fingerprint, names_fingerprint, layers,
                       exceeded_context, node_threshold, edge_threshold, tokens, logits, nodes, groups, flows,
                       viewer_groups, interventions)

/// A graph in the summary. `token`, `probability` and `minus` describe its first logit.
struct ListedGraph : GraphFacts {
  Index groups;
  std::string token;
  double probability;
  std::optional<TokenId> minus;
};
MECHGRAPH_JSON_DERIVED(ListedGraph, GraphFacts, groups, token, probability, minus)

/// summary.json
struct GraphsSummary {
  std::string format = attributions_format;
  Index version = format_version;
  CircuitModel model;
  std::vector<UsedDictionary> dictionaries;
  std::vector<ListedGraph> graphs;
  /// Pooled over the graphs that were checked under the last command's --intervene.freeze.
  Nullable<GroupCheck> check;
};
MECHGRAPH_JSON(GraphsSummary, format, version, model, dictionaries, graphs, check)

/// Refuses a file that holds the graph of another prompt.
DescribedGraph read_graph(const Path& folder, const std::string& slug);
ListedGraph listed(const DescribedGraph& graph);
/// Pools the checks of the graphs that were checked under `freeze`. Unset if there is no such graph.
std::optional<GroupCheck> pooled_check(const std::vector<ListedGraph>& graphs, const std::string& freeze);

/// Gives the kept features the names and families that their runs have now. A layer without a run keeps what it has.
void name_features(DescribedGraph& graph, FeatureNames& names);

}  // namespace mechgraph
