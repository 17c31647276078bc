#pragma once

#include "features/descriptions/windows.hpp"
#include "features/results/feature_choice.hpp"
#include "load/hub/chat_client.hpp"

namespace mechgraph {

struct DescribeSettings {
  ChatSettings chat;
  std::string llm;
  /// If empty, `llm` also judges.
  std::string judge;
  FeatureChoice choice;
  std::optional<Index> count;
  bool without_motif = false;
  bool imported = false;
  SampleSizes sizes;
  Index batch = 10;
  bool again = false;
  bool dry_run = false;

  Options options();
  /// Refuses options that contradict each other.
  void check() const;
  const std::string& judge_name() const { return judge.empty() ? llm : judge; }

  /// A hash of all that decides the windows that a model is shown.
  std::string writing_fingerprint(const RunReader& run) const;
  std::string scoring_fingerprint(const RunReader& run) const;

  /// The chosen features, by rising id. `is_member` is as in `FeatureChoice`.
  std::vector<FeatureId> chosen_features(const RunReader& run, bool is_member) const;
};

}  // namespace mechgraph
