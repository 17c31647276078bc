#pragma once

#include "load/hub/hub_settings.hpp"

// A `*` stands for any letters within one folder's name. A member is named by the last part of its path or id, or by as
// many last parts as tell the members apart. A member that is no longer named leaves set.json, and its folder stays.

namespace mechgraph {

/// What `sae.name` and `sae.subfolder` of one dictionary would be.
struct ChosenDictionary {
  std::string name, subfolder;
  /// Within a set. Empty where one dictionary was asked for, and no set.
  std::string member;
};

/// The dictionaries that these stand for: each subfolder of each name, the members of a set of mechgraph or of
/// circuit-tracer, and whatever a
/// `*` matches among local folders, a repository's folders or a release's ids. What is on the hub needs the
/// network once. No names give one dictionary without a name.
std::vector<ChosenDictionary> find_dictionaries(const std::vector<std::string>& names,
                                                const std::vector<std::string>& subfolders, const std::string& revision,
                                                const HubSettings& hub);

}  // namespace mechgraph
