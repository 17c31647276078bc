#include "effects/pipeline/ablation_plan.hpp"

#include <fmt/ranges.h>

#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// Finds a dictionary by its name or its hook.
std::optional<Index> dictionary_named(std::string_view name, const ChosenDictionaries& dictionaries) {
  const auto& members = dictionaries.members();
  auto found = std::ranges::find(members, name, &ChosenDictionaries::Member::name);
  if (found == members.end())
    found = std::ranges::find(members, lower_case(name), [](const auto& member) { return member.hook().name(); });
  return found == members.end() ? std::nullopt : std::optional(found - members.begin());
}

/// `what` is a number, "family:N" or "error".
void add_to_part(AblatedPart& part, const std::string& what, Index dictionary, const FeatureNames& names) {
  const Labels& families = names.families(dictionary);
  const std::string& name = names.dictionary_name(dictionary);
  part.features.resize(families.size());
  if (what == "error" || what == "-1") {
    part.error = true;
    return;
  }
  const bool is_family = what.starts_with("family:");
  const std::optional<Index> number = parse_integer(trim(std::string_view(what).substr(is_family ? 7 : 0)));
  if (!number || *number < 0) bad_input("--ablate: \"{}\" is not a feature's number, family:NUMBER or error", what);
  if (is_family && !names.has_run(dictionary))
    bad_input("--ablate: the families of {} are in its run. Give that with --run", name);
  const Index count = is_family ? group_count(families) : std::ssize(families);
  if (*number >= count)
    bad_input("--ablate: {} has {} {}, numbered from 0, so none is {}", name, with_commas(count),
              is_family ? "families" : "features", *number);
  for (Index feature = 0; feature < std::ssize(families); ++feature) {
    if ((is_family ? families[feature] : feature) == *number) part.features[feature] = true;
  }
}

}  // namespace

std::vector<RankedTerm> Effects::ranked(bool with_errors, Index first_dictionary) const {
  std::vector<RankedTerm> all = ranked_terms(features);
  for (Index i = 0; with_errors && i < std::ssize(errors); ++i) all.push_back({i, error_term, errors[i]});
  std::erase_if(all, [&](const RankedTerm& term) { return term.dictionary < first_dictionary; });
  sort_by_magnitude(all);
  return all;
}

AblatedSet AblatedSet::of(const RankedTerm& term, bool is_family, const FeatureNames& names) {
  AblatedSet set;
  add_to_part(set.parts[term.dictionary], fmt::format("{}{}", is_family ? "family:" : "", term.number), term.dictionary,
              names);
  return set;
}

double AblatedSet::effect(const Effects& effects) const {
  double sum = 0;
  for (const auto& [dictionary, part] : parts) {
    if (part.error) sum += effects.errors[dictionary];
    for (std::size_t feature = 0; feature < part.features.size(); ++feature) {
      if (part.features[feature]) sum += effects.features[dictionary][feature];
    }
  }
  return sum;
}

AblatedSet parse_ablated_set(const std::string& list, const ChosenDictionaries& dictionaries,
                             const FeatureNames& names) {
  const std::vector<std::string> known = column(dictionaries.members(), &ChosenDictionaries::Member::name);
  AblatedSet set{list};
  std::optional<Index> dictionary = known.size() == 1 ? std::optional<Index>(0) : std::nullopt;
  for (std::string_view item : split(list, ',')) {
    item = trim(item);
    if (item.empty()) continue;
    if (const std::size_t colon = item.find(':');
        colon != std::string_view::npos && lower_case(item.substr(0, colon)) != "family") {
      const std::string_view name = item.substr(0, colon);
      dictionary = dictionary_named(name, dictionaries);
      if (!dictionary)
        bad_input("--ablate: there is no dictionary \"{}\".{} They are {}", name, suggestion(name, known),
                  fmt::join(known, ", "));
      item = trim(item.substr(colon + 1));
    }
    if (!dictionary) bad_input("--ablate: \"{}\" needs its dictionary, as in {}:{}", item, known.front(), item);
    add_to_part(set.parts[dictionary.value()], lower_case(item), dictionary.value(), names);
  }
  if (set.parts.empty()) bad_input("--ablate: \"{}\" names nothing", list);
  return set;
}

}  // namespace mechgraph
