#include "features/pipeline/run_request.hpp"

#include "io/set_file.hpp"
#include "load/dictionaries/dictionary_set.hpp"
#include "load/dictionaries/locate.hpp"

namespace mechgraph {

Options RunRequest::options() {
  Option name = texts_option(
      "sae.name", names,
      "the dictionary: a folder, a hub id, or a release of SAELens's. Several, a set's folder or a * make a set");
  name.place = Option::Place::path_or_hub_id;
  return replaced(common.options(),
                  {name, texts_option("sae.subfolder", subfolders,
                                      "its folder within that, or its id in the release; it may have a *")});
}

std::vector<RunMember> RunRequest::members(const HubSettings& hub) const {
  std::vector<RunMember> all;
  if (!common.activations.empty()) {
    for (const SetMember& run : read_set(common.activations, run_set_format)) {
      if (!names.empty())
        bad_input("the runs of the set {} know their dictionaries. Leave out --sae.name", common.activations.string());
      all.emplace_back(run.name, common).settings.activations /= run.name;
    }
    if (!all.empty()) return all;
  }
  for (const ChosenDictionary& chosen : find_dictionaries(names, subfolders, common.dictionary.revision, hub)) {
    if (!chosen.member.empty() && !common.activations.empty())
      bad_input("--activations are those of one dictionary, but --sae.name gives a set");
    DictionarySettings& dictionary = all.emplace_back(chosen.member, common).settings.dictionary;
    dictionary.name = chosen.name;
    dictionary.subfolder = chosen.subfolder;
  }
  return all;
}

std::vector<UsedModel> RunRequest::models(const HubSettings& hub, bool needs_corpus) const {
  std::vector<UsedModel> all;
  if (!common.activations.empty()) return all;
  for (const RunMember& member : members(hub)) {
    if (needs_corpus) member.settings.check();
    const PretrainedDictionary dictionary = locate_dictionary(member.settings.dictionary, member.settings.model, hub);
    const UsedModel used{dictionary.model, dictionary.recipe.blocks_needed()};
    const auto same = std::ranges::find(all, used.model.resolved.name,
                                        [](const UsedModel& each) { return each.model.resolved.name; });
    if (same == all.end()) {
      all.push_back(used);
    } else if (used.blocks > same->blocks) {
      *same = used;
    }
  }
  return all;
}

std::string RunRequest::as_config() const {
  RunRequest request = *this;
  for (std::string& name : request.names) name = anchored(name, Option::Place::path_or_hub_id);
  request.common.model.name = anchored(common.model.name, Option::Place::path_or_hub_id);
  return format_config("set of runs", "run", without_machine_options(request.options()), {});
}

}  // namespace mechgraph
