#pragma once

#include "features/results/settings.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {

struct RunMember {
  /// Empty where one run was asked for, and no set.
  std::string name;
  RunSettings settings;
};

/// The options of a run, where they may name several dictionaries.
struct RunRequest {
  /// Without the dictionary's name and subfolder.
  RunSettings common;
  std::vector<std::string> names, subfolders;

  Options options();
  /// A run for each dictionary, or for each run of the set that `activations` names. Not collective.
  std::vector<RunMember> members(const HubSettings& hub) const;
  /// Each model that the members collect from, as deep as they need it. Not collective.
  std::vector<UsedModel> models(const HubSettings& hub, bool needs_corpus = true) const;
  /// The text of a set's config.ini.
  std::string as_config() const;
};

}  // namespace mechgraph
