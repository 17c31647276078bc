#include "dictionary_set/choice/used_dictionaries.hpp"

#include "io/published_paths.hpp"

namespace mechgraph {

std::vector<UsedDictionary> used_dictionaries(const ChosenDictionaries& dictionaries, const FeatureNames& names,
                                              const Path& folder) {
  auto used = with_relative_names(dictionaries.used(), folder).get<std::vector<UsedDictionary>>();
  for (Index i = 0; i < std::ssize(used); ++i) used[i].family_fingerprint = names.family_fingerprint(i);
  return used;
}

std::vector<Path> weight_folders(const ChosenDictionaries& dictionaries) {
  std::vector<Path> folders{dictionaries.model().resolved.name};
  for (const ChosenDictionaries::Member& member : dictionaries.members())
    folders.push_back(Path(member.dictionary.resolved.name) / member.dictionary.resolved.subfolder);
  std::erase_if(folders, [](const Path& folder) { return !std::filesystem::exists(folder); });
  return folders;
}

}  // namespace mechgraph
