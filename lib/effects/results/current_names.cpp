#include "effects/results/current_names.hpp"

#include <fmt/ranges.h>

#include "base/progress.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// A run of activations from elsewhere records no dictionary, and is known only by its width.
bool is_run_of(const RunReader& run, const UsedDictionary& dictionary) {
  const RunInputs& inputs = run.summary.inputs;
  return run.summary.d_sae == dictionary.width &&
         (!inputs.are_known() || inputs.dictionary.sha256 == dictionary.sha256);
}

}  // namespace

CurrentNames::CurrentNames(const Path& folder, const std::vector<UsedDictionary>& dictionaries) {
  for (const UsedDictionary& dictionary : dictionaries) {
    if (!dictionary.run) continue;
    const Path run = folder / *dictionary.run;
    try {
      if (RunFolder{run}.summary_format() != run_format || !is_run_of(RunReader(run), dictionary)) continue;
      names_.add(dictionary.name, run, dictionary.width);
      known_[dictionary.name] = {names_.dictionaries() - 1, dictionary.family_fingerprint};
    } catch (const InputError& error) {
      warn(
          fmt::format("the names of {} stay as they were stored, and get no links: {}", dictionary.name, error.what()));
    }
  }
}

std::map<std::string, Path> CurrentNames::runs() const {
  std::map<std::string, Path> folders;
  for (const auto& [name, known] : known_) folders[name] = names_.run(known.first)->folder.root;
  return folders;
}

std::optional<FeatureNaming> CurrentNames::of_feature(const std::string& dictionary, Index feature) {
  const auto found = known_.find(dictionary);
  if (found == known_.end()) return std::nullopt;
  const Index place = found->second.first;
  if (feature < 0 || feature >= std::ssize(names_.families(place)))
    bad_input("the result lists feature {} of {}, which has no such feature", feature, dictionary);
  return names_.naming(place, feature);
}

void CurrentNames::renew_feature(const std::string& dictionary, Index feature, FeatureNaming& naming, bool is_unfit) {
  naming = is_unfit ? FeatureNaming() : of_feature(dictionary, feature).value_or(naming);
}

bool CurrentNames::renew_family(const std::string& dictionary, Index family, std::string& name, bool is_unfit) {
  const auto found = known_.find(dictionary);
  if (is_unfit || found == known_.end()) return !is_unfit;
  const auto& [place, fingerprint] = found->second;
  // Without a fingerprint, the family's name tells whether it has changed, since it is made from the members.
  const bool stands =
      family >= 0 && family < group_count(names_.families(place)) &&
      (fingerprint ? fingerprint == names_.family_fingerprint(place) : name == names_.family_name(place, family));
  if (stands) {
    name = names_.family_name(place, family);
  } else {
    regrouped_.insert(dictionary);
  }
  return stands;
}

void CurrentNames::renew(LargestTerms& largest, const std::set<std::string>& unfit) {
  for (NamedFeature& each : largest.features)
    renew_feature(each.dictionary, each.feature, each, unfit.contains(each.dictionary));
  for (NamedFamily& each : std::exchange(largest.families, {})) {
    if (renew_family(each.dictionary, each.family, each.name, unfit.contains(each.dictionary)))
      largest.families.push_back(each);
  }
}

void CurrentNames::renew(CircuitDetails& details, const std::set<std::string>& unfit) {
  std::set<std::pair<std::string, Index>> standing;
  for (auto& [dictionary, names] : details.names) {
    for (auto& [number, naming] : names.features)
      renew_feature(dictionary, parse_integer(number).value_or(-1), naming, unfit.contains(dictionary));
    if (!names.families) continue;
    for (auto& [number, name] : std::exchange(*names.families, {})) {
      const Index family = parse_integer(number).value_or(-1);
      if (!renew_family(dictionary, family, name, unfit.contains(dictionary))) continue;
      (*names.families)[number] = name;
      standing.emplace(dictionary, family);
    }
  }
  for (auto* const by_name : {&details.nodes, &details.edges}) {
    for (auto& entry : *by_name) {
      CarriedTerms& carried = entry.second;
      const std::string dictionary = carried.dictionary.value_or("");
      if (carried.top_families)
        std::erase_if(*carried.top_families,
                      [&](const auto& term) { return !standing.contains({dictionary, term.first}); });
    }
  }
}

std::string CurrentNames::dropped_note(std::string_view command) const {
  if (regrouped_.empty()) return "";
  return fmt::format(
      "The families of {} have changed since this result, so their sums are left out. Repeat `mechgraph {}` to get "
      "those of the present families.",
      fmt::join(regrouped_, ", "), command);
}

}  // namespace mechgraph
