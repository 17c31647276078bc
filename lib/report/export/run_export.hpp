#pragma once

#include "features/results/catalog.hpp"
#include "job/ranks/partition.hpp"
#include "report/features/feature_data.hpp"

namespace mechgraph {

struct ExportedFeature {
  FeatureName name;
  const OwnName* own_name = nullptr;
  double fraction = 0;
  Profile profile;
  /// Null in a stored run without motifs.
  Nullable<ShownMotif> motif;
  /// Empty if the run has no logits.
  TokenEffects promoted, suppressed;
  /// Null without text. The strongest contexts come first, and then those of each interval, from the highest.
  const Passages::OfFeature* passages = nullptr;
};

/// What both layouts are written from. The chosen features are cut into batches, and each rank has a block of those.
class RunExport {
 public:
  /// Collective. Two passes over the corpus, unless the run hides its text. `rows` rise. The run must outlive it.
  RunExport(const Communicator& comm, const RunReader& run, const std::vector<Index>& rows);
  RunExport(const RunExport&) = delete;
  RunExport& operator=(const RunExport&) = delete;
  ~RunExport() = default;

  const RunReader& run() const { return catalog_.run(); }
  const BlockPartition& batches() const { return partition_; }

  /// `texts_of` gives, for each writer, its joined texts of the features in one of this rank's batches. Threads share
  /// the calls to the writers.
  using Writer = std::function<std::string(const ExportedFeature&)>;
  std::vector<std::string> texts_of(Index batch, const std::vector<Writer>& writers) const;

  struct Context {
    Index center = 0;
    std::vector<float> values;
  };
  /// Writes the key `tokens`, and gives the activation on each of them.
  Context add_tokens(JsonText& json, const ExportedFeature& feature, const Passage& passage) const;
  void add_token(JsonText& json, TokenId token) const { data_.add_token(json, token); }
  /// A passage's labels and its file, for people. Empty without sources.
  std::string origin_of(const Passage& passage) const;

 private:
  std::vector<ExportedFeature> read(Index batch) const;

  Catalog catalog_;
  /// The rows of each batch.
  Ragged<Index> rows_;
  BlockPartition partition_;
  /// From the first row of this rank to its last.
  Range own_rows_;
  std::optional<Passages> passages_;
  FeatureData data_;
  std::optional<MotifDescriber> motifs_;
};

/// Adds a number with all its digits, or null if it is not finite.
JsonText& add_exactly(JsonText& json, float value);
JsonText& add_exactly(JsonText& json, std::span<const float> values);

}  // namespace mechgraph
