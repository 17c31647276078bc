#include "features/pipeline/moved_set.hpp"

#include "load/dictionaries/dictionary_set.hpp"
#include "load/dictionaries/locate.hpp"

namespace mechgraph {

MovedSet::MovedSet(MovedWeights moved) : moved_(std::move(moved)) {
  if (moved_.dictionary.empty()) return;
  const HubSettings hub = HubSettings::from_environment();
  for (const auto& [name, subfolder, member] : find_dictionaries({moved_.dictionary}, {}, "", hub)) {
    if (member.empty()) continue;
    const std::string place = subfolder.empty() ? name : (Path(name) / subfolder).string();
    members_.push_back({member, place, locate_dictionary_files({.name = place}, hub, moved_.model).sha256});
  }
}

MovedWeights MovedSet::of(const RunReader& run) const {
  if (members_.empty()) return moved_;
  const std::string sha256 = run.summary.inputs.dictionary.sha256;
  // A run of activations that were made elsewhere has only its name to go by.
  const auto found = sha256.empty() ? std::ranges::find(members_, run.folder.root.filename().string(), &Member::name)
                                    : std::ranges::find(members_, sha256, &Member::sha256);
  if (found == members_.end())
    bad_input("no dictionary in {} is the one that the activations of {} came from", moved_.dictionary,
              run.folder.root.string());
  return {moved_.model, found->place};
}

}  // namespace mechgraph
