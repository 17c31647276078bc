#pragma once

#include "base/version.hpp"
#include "effects/results/effect_tables.hpp"
#include "engine/edge_graph/edge_graph.hpp"
#include "io/formats.hpp"

namespace mechgraph {

struct DictionaryFit {
  std::string name;
  /// Measured where the edges are scored. `full_explained_variance` is measured in the whole model.
  double explained_variance = 0;
  double full_explained_variance = 0;
};
MECHGRAPH_JSON(DictionaryFit, name, explained_variance, full_explained_variance)

/// One circuit of `circuit explain`. Its features and families are the largest sums over its edges.
struct ExplainedCircuit : LargestTerms {
  std::string name;
  /// The names of the circuit's two files, and the fingerprint that both store.
  std::string details, terms;
  std::optional<std::string> fingerprint;
  /// Where its edges are scored: "circuit" or "model".
  std::string within;
  Index edges = 0;
  /// The logit difference and the accuracy of the circuit as it runs alone.
  double logit_difference = 0;
  double accuracy = 0;
  TermShares shares;
  double largest_score = 0;
  /// The most by which an edge's terms miss its score.
  double largest_gap = 0;
  /// The medians over `dictionaries`.
  double explained_variance = 0;
  double full_explained_variance = 0;
  /// The median explained variance inside the circuit, if it was so low that the edges were scored within the model.
  std::optional<double> rejected_explained_variance;
  std::vector<DictionaryFit> dictionaries;
};
MECHGRAPH_JSON_DERIVED(ExplainedCircuit, LargestTerms, name, details, terms, fingerprint, within, edges,
                       logit_difference, accuracy, shares, largest_score, largest_gap, explained_variance,
                       full_explained_variance, rejected_explained_variance, dictionaries)

struct ExplainedShape : GraphShape {};
MECHGRAPH_JSON(ExplainedShape, layers, heads, parallel_mlp, d_model)

/// The summary.json of `circuit explain`.
struct ExplainedResult : TermSetting {
  std::string format = explained_format;
  Index version = format_version;
  std::string fingerprint;
  /// The `within` that all circuits share, or "mixed".
  std::string within;
  Index steps = 0;
  ExplainedShape shape;
  std::vector<UsedDictionary> dictionaries;
  std::vector<ExplainedCircuit> circuits;
};
MECHGRAPH_JSON_DERIVED(ExplainedResult, TermSetting, format, version, fingerprint, within, steps, shape, dictionaries,
                       circuits)

/// The score of an edge, or of all edges out of a node, with its largest terms by number or token.
struct CarriedTerms {
  double score = 0;
  double features = 0;
  double error = 0;
  double bias = 0;
  /// Set only if the source is the input.
  std::optional<std::vector<std::pair<std::string, double>>> top_tokens;
  /// These three are set only if the source has a dictionary.
  std::optional<std::string> dictionary;
  std::optional<std::vector<std::pair<Index, double>>> top_features, top_families;
};
MECHGRAPH_JSON(CarriedTerms, score, features, error, bias, top_tokens, dictionary, top_features, top_families)

/// The names of one dictionary's features and families, keyed by their numbers.
struct DictionaryNames {
  std::map<std::string, FeatureNaming> features;
  std::optional<std::map<std::string, std::string>> families;
};
MECHGRAPH_JSON(DictionaryNames, features, families)

struct AttentionExample {
  std::vector<std::string> tokens;
  /// By head, and then by "circuit" and "model": a row for each query, as far as it sees.
  std::map<std::string, std::map<std::string, std::vector<std::vector<double>>>> heads;
};
MECHGRAPH_JSON(AttentionExample, tokens, heads)

/// explained-NN.json
struct CircuitDetails {
  std::optional<std::string> fingerprint;
  /// Keyed by the name of the node or edge.
  std::map<std::string, CarriedTerms> nodes, edges;
  /// By dictionary, the names of all features and families that `nodes` and `edges` list.
  std::map<std::string, DictionaryNames> names;
  AttentionExample example;
};
MECHGRAPH_JSON(CircuitDetails, fingerprint, nodes, edges, names, example)

inline constexpr const char* circuit_details_format = "mechgraph.explained-circuit";

/// The setting, a row for each circuit, and what limits their terms. `addresses` is empty, or has a link for each.
Document explained_document(const ExplainedResult& result, const std::vector<std::string>& addresses = {});

}  // namespace mechgraph
