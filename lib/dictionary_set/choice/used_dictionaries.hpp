#pragma once

#include "dictionary_set/choice/chosen_dictionaries.hpp"

namespace mechgraph {

/// The dictionaries as a result in `folder` records them.
std::vector<UsedDictionary> used_dictionaries(const ChosenDictionaries& dictionaries, const FeatureNames& names,
                                              const Path& folder);

/// The folders of the model and of the dictionaries, unless they are from the hub. The options need not name them.
std::vector<Path> weight_folders(const ChosenDictionaries& dictionaries);

}  // namespace mechgraph
