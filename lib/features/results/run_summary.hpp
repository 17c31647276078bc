#pragma once

#include "base/version.hpp"
#include "engine/codes/health.hpp"
#include "features/activations/run_inputs.hpp"
#include "features/kernels/families.hpp"
#include "features/results/purity_summary.hpp"
#include "io/formats.hpp"
#include "job/document/document.hpp"

// A run's summary.json. docs/files.md describes its keys.

namespace mechgraph {

/// What `collect` knows.
struct ActivationSummary {
  Index tokens = 0, documents = 0, d_sae = 0;
  double l0 = 0;
  Index masked_tokens = 0, outlier_tokens = 0;
  double explained_variance = NAN;
  Nullable<Health> health;
  RunInputs inputs;
  std::string activations_checksum;
  Index ranks = 1;
  std::map<std::string, std::string> versions;
  /// By stage. One that is skipped keeps the time that it once took.
  std::map<std::string, double> seconds;
  std::string format = run_format;
  Index version = format_version;

  /// What tells the dictionary from others. Activations from elsewhere are known only by themselves.
  std::string dictionary_identity() const {
    return inputs.are_known() ? inputs.dictionary.sha256 : activations_checksum;
  }
  /// What a reader must know of the dictionary's health. Empty if all is well.
  std::string health_caveat() const;
  /// What else the figures depend on: options against the dictionary's files, and tokens that were left out. May be
  /// empty.
  std::string reading_caveat() const;
};
MECHGRAPH_JSON(ActivationSummary, tokens, documents, d_sae, l0, masked_tokens, outlier_tokens, explained_variance,
               health, inputs, activations_checksum, ranks, versions, seconds, format, version)

struct MapSummary : PuritySummary {
  double inertia = 0;
  std::vector<double> eigenvalues;
  Index families = 0, unassigned = 0;
  double recall = 1;
};
MECHGRAPH_JSON_DERIVED(MapSummary, PuritySummary, inertia, eigenvalues, families, unassigned, recall)

/// How many rows of names.csv apply to the run, and how many no longer do.
struct NameCounts {
  Index shown = 0, lost = 0;

  bool operator==(const NameCounts&) const = default;
};
MECHGRAPH_JSON(NameCounts, shown, lost)

/// How much of the dictionary its motifs explain.
struct MotifSummary {
  /// How many features fire on the corpus, and how many of those have a motif.
  Index active = 0, explained = 0;
  /// Over all features that fire on the held-out text, with a motif or without: the mean of the score and of its
  /// square, which is the share of a feature's variance that is explained.
  double mean_score = NAN, mean_variance = NAN;

  std::string in_words() const;
};
MECHGRAPH_JSON(MotifSummary, active, explained, mean_score, mean_variance)

/// What `run` adds.
struct AnalysisSummary {
  /// Empty after `collect` alone.
  std::vector<std::string> kernels;
  Index features = 0;
  std::map<std::string, Index> selection;
  std::map<std::string, MapSummary> maps;
  std::vector<DescribedFamily> largest_families;
  /// The fingerprint of each HDF5 file, by its name. A run of format version 1 has neither these nor `given_names`.
  std::optional<std::map<std::string, std::string>> fingerprints;
  std::optional<NameCounts> given_names;
  std::optional<MotifSummary> motifs;
  /// How many features have a description as their name, if any do.
  std::optional<Index> described;
};
MECHGRAPH_JSON(AnalysisSummary, kernels, features, selection, maps, largest_families, fingerprints, given_names, motifs,
               described)

struct RunSummary : ActivationSummary, AnalysisSummary {};

void to_json(Json& json, const RunSummary& summary);
void from_json(const Json& json, RunSummary& summary);

Document run_document(const RunSummary& summary);
/// The feature-graph paper's score of each kernel.
Document purity_document(const RunSummary& summary);

/// A row for each run of a set, and their caveats. The page gives each name its `address`.
Document members_document(const std::vector<Cell>& names, const std::vector<RunSummary>& summaries);

}  // namespace mechgraph
