#pragma once

#include "effects/pipeline/split_circuits.hpp"
#include "effects/results/explained_result.hpp"
#include "job/output.hpp"

namespace mechgraph {

/// What each edge of one circuit carries, averaged over prompts.
class Explanation {
 public:
  /// `setting` must outlive it.
  Explanation(SplitCircuits& setting, Index number, Within within);

  /// Collective. The first prompt is the example for the attention patterns. The sums are kept in pieces/, under the
  /// name `piece`.
  void measure(Output& out, const std::string& piece, const std::string& fingerprint, Prompts prompts);

  /// Its figures for summary.json.
  ExplainedCircuit figures();
  /// The features and families with the largest sums over the circuit's edges.
  LargestTerms profile(FeatureNames& names) const;
  CircuitDetails details(FeatureNames& names) const;
  /// Its rows of edges.csv and of profiles.csv.
  std::string edge_rows() const;
  std::string profile_rows(const FeatureNames& names) const;
  /// Writes terms-NN.h5.
  void write_terms(const Target& target, const std::string& fingerprint, const FeatureNames& names) const;

  inline static const std::vector<std::string> edge_columns{"circuit", "edge", "score", "features", "error", "bias"};

 private:
  /// An edge's terms, or the sums of those of a node's edges.
  struct Carried {
    double score = 0;
    NodeTotals totals{};
    std::vector<double> terms;

    void add(const Carried& other);
  };

  void add_batch(Prompts prompts, std::span<double> sums) const;
  void add_example(const Prompt& prompt, std::span<double> sums) const;
  Carried of_edge(Index place) const;
  std::map<Index, Carried> by_source() const;
  std::vector<Carried> by_dictionary() const;
  /// It adds the names that it needs to `known`.
  CarriedTerms describe(Index source, const Carried& carried, FeatureNames& names,
                        std::map<std::string, DictionaryNames>& known) const;
  AttentionExample describe_example() const;

  SplitCircuits* setting_;
  Index number_;
  const Circuit* circuit_;
  Within within_;
  std::vector<Index> edges_;
  /// One bundle for each of `edges_`.
  std::vector<Bundle> bundles_;

  SumLayout layout_;
  Range scores_, outcome_, patterns_;
  /// How many sums, from the first on, are divided by the number of prompts.
  Index averaged_ = 0;
  FitPlaces fit_, full_fit_;
  std::vector<TokenId> example_;
  std::vector<double> sums_;
};

}  // namespace mechgraph
