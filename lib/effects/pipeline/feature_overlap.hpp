#pragma once

#include "effects/pipeline/split_circuits.hpp"
#include "effects/results/overlap_result.hpp"
#include "job/output.hpp"

namespace mechgraph {

/// Compares circuits by what they carry, each beside some random circuits of its own nodes.
class FeatureOverlap {
 public:
  /// `setting` must outlive it.
  FeatureOverlap(SplitCircuits& setting, Index random_circuits, Index seed);

  /// Collective. Gives `result` the setting and the overlap in edges and nodes, and adds a view for each `Within`.
  void measure(Output& out, FeatureOverlapResult& result);

 private:
  /// The sums of one circuit's terms over its edges.
  struct Tally {
    /// One bundle for each head and MLP.
    std::vector<Bundle> bundles;
    /// For each dictionary, the place of its terms among the sums.
    std::vector<Range> terms;
  };
  /// A circuit's sums under one `Within`: as it runs alone, or within the whole model.
  struct Seen {
    /// The tallies of two halves of the prompts, which take turns. For a random circuit the two are the same.
    std::array<Tally, 2> halves;
    FitPlaces fit;
  };
  struct Member {
    Circuit circuit;
    /// The number of the given circuit that this member is, or is a random counterpart of.
    Index original;
    bool is_random;
    Range outcome;
    /// Indexed by `Within`.
    std::array<Seen, 2> seen;
  };

  Tally make_tally(const Circuit& circuit);
  void add_member(const Circuit& circuit, Index original, bool is_random);
  /// A job is a member inside its own circuit, or after those, all members in the whole model.
  void add_job(Index job, Index half, std::span<double> sums);
  TermsByDictionary terms_of(const Tally& tally) const;
  TermsByDictionary profile_of(const Member& member, Within within) const;
  void compare_structure(FeatureOverlapResult& result) const;
  WeightOverlap compare(Within within, const std::function<Weights(const TermsByDictionary&)>& weights_of) const;
  /// Features are left unnamed if their dictionary does not fit one of the circuits.
  std::vector<SharedFeature> shared_features(Within within, FeatureNames& names);
  std::vector<ViewedCircuit> describe_circuits(Within within, Index prompts);
  OverlapView describe(Within within, Index prompts, FeatureNames& names);

  SplitCircuits* setting_;
  Index random_circuits_, seed_;
  SumLayout layout_;
  /// The given circuits, and then the random ones.
  std::vector<Member> members_;
  std::vector<double> sums_;
};

}  // namespace mechgraph
