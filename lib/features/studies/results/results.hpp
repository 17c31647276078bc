#pragma once

#include "features/results/purity_summary.hpp"
#include "job/document/document.hpp"

// What each study of a run stores in studies/NAME.json. See docs/feature-paper.md. A figure that needs the types
// of tokens is NaN for activations that came without a vocabulary.

namespace mechgraph {

/// `std` divides by the number of values.
struct ValueSpread {
  double mean, std, min, max;
};
MECHGRAPH_JSON(ValueSpread, mean, std, min, max)

/// A figure, with the percentiles 2.5 and 97.5 of its resamples.
struct Estimate {
  double estimate, low, high;
};
MECHGRAPH_JSON(Estimate, estimate, low, high)

/// What every study's file has.
struct StudyHeader {
  /// Why this run cannot have the study. The file then holds nothing else.
  std::optional<std::string> skipped;
  /// Why the figures that need the dictionary are left out.
  std::optional<std::string> omitted;
  /// The run's fingerprint.
  std::optional<std::string> run;
  Index features = 0;
};
MECHGRAPH_JSON(StudyHeader, skipped, omitted, run, features)

template <typename Entry>
struct ByKernel {
  std::vector<std::string> order;
  std::map<std::string, Entry> kernels;

  void add(std::string_view kernel, Entry entry) { kernels[order.emplace_back(kernel)] = std::move(entry); }
};

struct MeansOverSeeds {
  ValueSpread unweighted, weighted;
};
MECHGRAPH_JSON(MeansOverSeeds, unweighted, weighted)

struct OverSeeds {
  Nullable<ValueSpread> purity;
  std::optional<std::map<std::string, MeansOverSeeds>> purity_by_type;
  /// The ARI with the clusters of the paper's kernel.
  ValueSpread ari;
};
MECHGRAPH_JSON(OverSeeds, purity, purity_by_type, ari)

struct BaselineOfKernel : PuritySummary {
  OverSeeds over_seeds;
};
MECHGRAPH_JSON_DERIVED(BaselineOfKernel, PuritySummary, over_seeds)

struct BaselinesStudy : ByKernel<BaselineOfKernel> {
  std::vector<Index> seeds;
  Index seed = 0;
};
MECHGRAPH_JSON(BaselinesStudy, order, kernels, seeds, seed)

struct OptionsPoint {
  Index window, top_tokens, min_cooccurrence;
  double purity, floor;
  /// The agreement with the run's own clusters.
  double ari, nmi;
};
MECHGRAPH_JSON(OptionsPoint, window, top_tokens, min_cooccurrence, purity, floor, ari, nmi)

struct GridOfKernel {
  std::vector<OptionsPoint> points;
  std::vector<std::vector<double>> pairwise_ari, pairwise_nmi;
  Nullable<ValueSpread> purity;
  ValueSpread ari_between_points;
};
MECHGRAPH_JSON(GridOfKernel, points, pairwise_ari, pairwise_nmi, purity, ari_between_points)
MECHGRAPH_JSON(ByKernel<GridOfKernel>, order, kernels)

/// The features that fire on a share of the tokens within these bounds.
struct CutoffRange {
  double min_fraction, max_fraction;
  Index features;
  Nullable<ValueSpread> purity;
  double floor = NAN;
};
MECHGRAPH_JSON(CutoffRange, min_fraction, max_fraction, features, purity, floor)

struct CutoffsOfKernel {
  std::vector<CutoffRange> ranges;
};
MECHGRAPH_JSON(CutoffsOfKernel, ranges)
MECHGRAPH_JSON(ByKernel<CutoffsOfKernel>, order, kernels)

struct CodeInCluster {
  Index cluster, size;
  double code_ratio;
  Index keywords, operators, brackets;
};
MECHGRAPH_JSON(CodeInCluster, cluster, size, code_ratio, keywords, operators, brackets)

struct ClusterAgreement {
  double ari, nmi, purity, floor;
};
MECHGRAPH_JSON(ClusterAgreement, ari, nmi, purity, floor)

struct CodeOfKernel {
  std::vector<CodeInCluster> clusters;
  /// Of the features that are eligible on Python: clustered by the run's graphs, and by graphs built on Python.
  std::optional<ClusterAgreement> subset, rebuilt;
};
MECHGRAPH_JSON(CodeOfKernel, clusters, subset, rebuilt)

struct PythonCorpus {
  Index snippets, tokens, d_sae, active, shared;
};
MECHGRAPH_JSON(PythonCorpus, snippets, tokens, d_sae, active, shared)

struct CodeStudy : ByKernel<CodeOfKernel> {
  Nullable<PythonCorpus> python;
};
MECHGRAPH_JSON(CodeStudy, order, kernels, python)

struct BootstrapOfKernel {
  double p_value;
  Estimate purity, above_floor, alphabetic;
};
MECHGRAPH_JSON(BootstrapOfKernel, p_value, purity, above_floor, alphabetic)

/// The figures of the kernel `a` less those of `b`.
struct KernelDifference {
  std::string a, b;
  Estimate purity, alphabetic;
};
MECHGRAPH_JSON(KernelDifference, a, b, purity, alphabetic)

struct BootstrapStudy : ByKernel<BootstrapOfKernel> {
  Index resamples = 0, permutations = 0;
  double floor = NAN;
  std::vector<KernelDifference> differences;
};
MECHGRAPH_JSON(BootstrapStudy, order, kernels, resamples, permutations, floor, differences)

struct StabilityOfKernel {
  /// How often a feature's graph on the even documents finds its own on the odd ones first, and among the first ten.
  double first, first_ten;
  double neighbor_overlap, clusters_ari, families_ari;
};
MECHGRAPH_JSON(StabilityOfKernel, first, first_ten, neighbor_overlap, clusters_ari, families_ari)

struct RecoveredFamily {
  Index family;
  std::string name;
  Index size;
  double stability, across_halves;
};
MECHGRAPH_JSON(RecoveredFamily, family, name, size, stability, across_halves)

struct ConsensusOfHalves {
  double ari, plain_ari;
  /// The share of the features that are in a family in both halves.
  double assigned;
  std::array<Index, 2> counts;
  Index firm_features;
  double firm_ari;
  std::optional<std::vector<RecoveredFamily>> families;
};
MECHGRAPH_JSON(ConsensusOfHalves, ari, plain_ari, assigned, counts, firm_features, firm_ari, families)

struct StabilityStudy : ByKernel<StabilityOfKernel> {
  Index in_both = 0;
  std::array<Index, 2> tokens{};
  Nullable<ConsensusOfHalves> consensus;
};
MECHGRAPH_JSON(StabilityStudy, order, kernels, in_both, tokens, consensus)

/// A figure with its 95% interval, and its mean when the features' labels are shuffled.
struct AgainstChance : Estimate {
  double chance;
};
MECHGRAPH_JSON_DERIVED(AgainstChance, Estimate, chance)

struct LabelsOfKernel {
  Index families;
  AgainstChance families_ami, families_purity, clusters_purity, neighbors;
};
MECHGRAPH_JSON(LabelsOfKernel, families, families_ami, families_purity, clusters_purity, neighbors)

struct LabelledFeature {
  Index feature;
  std::string label;
  /// Of the feature's activation.
  double share;
};
MECHGRAPH_JSON(LabelledFeature, feature, label, share)

struct LabelsStudy : ByKernel<LabelsOfKernel> {
  std::string field;
  /// Those of the documents that have labels.
  Index tokens = 0;
  std::vector<LabelledFeature> labelled;
};
MECHGRAPH_JSON(LabelsStudy, order, kernels, field, tokens, labelled)

/// In the order in which `all` runs them.
std::vector<std::string> study_names();

/// The heading, tables and charts of a stored result. `file` is for errors.
Document study_document(const std::string& name, const Json& result, const Path& file);

}  // namespace mechgraph
