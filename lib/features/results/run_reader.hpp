#pragma once

#include "features/activations/reader.hpp"
#include "features/activations/sources.hpp"
#include "features/graphs/vocabulary.hpp"
#include "features/kernels/dictionary_map.hpp"
#include "features/profiles/profile_file.hpp"
#include "features/results/lens_file.hpp"
#include "features/results/own_names.hpp"
#include "features/results/settings.hpp"
#include "job/output.hpp"

namespace mechgraph {

/// The names of the runs in a set's folder, or one empty name for any other folder.
std::vector<std::string> run_names(const Path& folder);
/// The folder of the run with a name from `run_names`.
Path member_folder(const Path& folder, const std::string& name);

/// A run's map, with the families' automatic names in today's form.
DictionaryMap read_named_map(const RunFolder& folder, const std::string& kernel, const GraphFile& graphs);

/// A folder in which `run` has ended. Opening it reads little. Needs no MPI.
struct RunReader {
  /// Refuses any other folder, and says what it lacks. Refuses one that holds a file of another run.
  explicit RunReader(const Path& root);

  /// Collective. First opens `out`, so that the run cannot change if that is its folder.
  static RunReader open(const Path& root, Output& out);

  /// The run's own activations, or those that --activations gave it.
  Path activations() const { return settings.activations.empty() ? folder.activations() : settings.activations; }
  /// Refuses activations that are missing, or are no longer this run's.
  ActivationReader read_activations() const;

  /// A sentence for a view that lacks `what`, such as "logits".
  std::string how_to_add(std::string_view what) const;

  /// The row in the graphs and maps. Refuses a feature that is in none, and says why it was left out.
  Index row_of(Index feature) const;
  bool has_map(const std::string& kernel) const { return std::ranges::count(settings.kernel.types, kernel) > 0; }
  std::string main_kernel() const { return mechgraph::main_kernel(settings.kernel.types); }
  /// A kernel's map. The main kernel's has the family names that the user has given.
  DictionaryMap map(const std::string& kernel) const;
  /// `map` must come from `RunReader::map`.
  std::vector<std::string> cluster_names(const DictionaryMap& map) const {
    return name_groups(map.clusters, map.cluster_motifs);
  }
  const OwnName& name_of(Index feature) const { return names()[feature]; }
  /// Reads the names on the first call, which must not be made by several threads at once.
  const OwnNames& names() const;

  /// Such a feature comes last in every ranking.
  bool is_high_norm(Index feature) const { return mechgraph::is_high_norm(high_norm_shares.at(feature)); }

  /// From now on it gives nothing of the corpus's text but single tokens: no words, labels, sources, or descriptions
  /// that may quote it.
  void hide_text();
  /// Uses `imported` in place of the explanations that the run has stored.
  void use_explanations(const Explanations& imported);

  /// Empty without sources.
  const LabelTable& label_table() const;

  /// What tells whether a lens is this run's.
  std::string lens_identity() const { return mechgraph::lens_identity(summary.inputs, summary.activations_checksum); }

  /// A hash of the graphs, and of all options that act on them.
  std::string fingerprint() const;

  RunFolder folder;
  RunSummary summary;
  RunSettings settings;
  GraphFile graphs;
  std::vector<FeatureId> feature_ids;
  Vocabulary vocabulary;
  GivenNames given_names;
  Descriptions descriptions;
  /// Either may be missing. Activations from elsewhere have no sources.
  std::optional<ProfileFile> profiles;
  mutable std::optional<SourceFile> sources;
  /// Unset for a run that was stored without motifs.
  std::optional<MotifFile> motifs;
  /// By feature id.
  std::vector<float> high_norm_shares;
  bool hides_text = false;

 private:
  std::vector<std::string> name_groups(const Labels& groups, const std::vector<GroupMotif>& own_motifs) const;

  mutable std::optional<OwnNames> names_;
};

}  // namespace mechgraph
