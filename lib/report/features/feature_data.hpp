#pragma once

#include "features/results/logit_file.hpp"
#include "features/results/shown_motif.hpp"
#include "report/features/passages.hpp"
#include "report/site/json_text.hpp"

namespace mechgraph {

/// Writes what the view of a feature loads, as web/feature.js reads it. Several threads may share one.
class FeatureData {
 public:
  /// Without activations `passages` is null, and a histogram is of the events alone. The run and the passages must
  /// outlive this object.
  FeatureData(const RunReader& run, const Passages* passages);

  void add_graph(JsonText& json, const FeatureGraph& graph) const;
  /// Adds the profile's keys to an open object. `place` is the feature's place among the passages.
  void add_profile(JsonText& json, const FeatureGraph& graph, const Profile& profile, Index place) const;
  /// Adds the motif's two keys to an open object, if the run has motifs.
  void add_motif(JsonText& json, const ScoredMotif& motif, Index place) const;
  /// Adds the logits' key to an open object. `row` counts within `logits`.
  void add_logits(JsonText& json, const ExtremeLogits& logits, Index row) const;

  /// Where a context's centre and its activations lie among the tokens that `add_tokens` has written.
  struct Spelled {
    Index tokens = 0, center = 0;
    std::vector<std::pair<Index, float>> values;
  };
  /// Adds the key `tokens`. Tokens that make one character are joined, and take the highest of their activations.
  Spelled add_tokens(JsonText& json, const Passage& passage, std::span<const Event> nearby) const;
  JsonText& add_token(JsonText& json, TokenId token) const;

 private:
  void add_shares(JsonText& json, const std::vector<Share>& tokens) const;
  void add_labels(JsonText& json, const std::vector<Share>& labels) const;
  /// Adds the contexts of one `Passage::interval`, the strongest first.
  void add_contexts(JsonText& json, Index place, Index interval) const;
  void add_context(JsonText& json, const Passage& passage, std::span<const Event> nearby) const;

  const RunReader* run_;
  const Passages* passages_;
  std::optional<MotifDescriber> motifs_;
  /// By token: its text as JSON, and whether that is whole characters.
  std::vector<std::string> quoted_;
  std::vector<bool> is_whole_;
};

}  // namespace mechgraph
