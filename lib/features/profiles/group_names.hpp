#pragma once

#include <string>
#include <vector>

#include "features/activations/sources.hpp"
#include "features/profiles/profile_file.hpp"
#include "similarity/labels.hpp"

namespace mechgraph {

/// A name for each group of features, such as "de: für, die, zu, Sie": the label that holds most of its members'
/// activation, if one does, and the words that are most typical of their events. Each member counts once.
std::vector<std::string> name_groups(const std::vector<FeatureId>& features, const Labels& groups,
                                     const ProfileFile& profiles, const LabelTable& table);

}  // namespace mechgraph
