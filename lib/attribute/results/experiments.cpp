#include "attribute/results/experiments.hpp"

#include <fmt/ranges.h>

#include "base/files.hpp"
#include "base/strings.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {
namespace {

/// The intervention as it was asked, with each group in it written as `spell` says.
std::string with_groups_spelled(const InterventionResult& experiment,
                                const std::function<std::string(const AskedGroup&)>& spell) {
  const std::string asked = lower_case(experiment.asked);
  const std::size_t end = std::min(asked.find_last_of("x*="), asked.size());
  std::vector<std::string> members;
  for (const std::string_view member : split(std::string_view(asked).substr(0, end), ',')) {
    const std::optional<Index> number =
        trim(member).starts_with("group") ? parse_integer(trim(member.substr(member.find(':') + 1))) : std::nullopt;
    const auto found = std::ranges::find(experiment.groups, number.value_or(-1), &AskedGroup::group);
    members.push_back(found == experiment.groups.end() ? std::string(trim(member)) : spell(*found));
  }
  const std::string change = replace_all(asked.substr(end), " ", "");
  return fmt::format("{}{}{}", fmt::join(members, ","), change.empty() || change.starts_with('=') ? "" : " ", change);
}

}  // namespace

AskedGroup asked_group(const DescribedGraph& graph, const DescribedGroup& group) {
  AskedGroup asked{group.group, group.name};
  for (const Index member : group.members) {
    const auto node = std::ranges::lower_bound(graph.nodes, member, {}, &KeptNode::node);
    if (node != graph.nodes.end()) asked.features.push_back({node->layer, node->position, node->index});
  }
  std::ranges::sort(asked.features);
  return asked;
}

std::vector<StoredExperiment> read_experiments(const Path& folder, const std::string& slug,
                                               const std::string& fingerprint) {
  std::vector<StoredExperiment> all;
  for (const Path& file : list_files(folder / GraphFiles{slug}.experiments(), ".json")) {
    auto experiment = read_result<StoredExperiment>(file);
    if (experiment.slug != slug) bad_input("{} is an experiment on another prompt. Move it away", file.string());
    if (experiment.fingerprint.starts_with(fingerprint)) all.push_back(std::move(experiment));
  }
  std::ranges::stable_sort(all, {}, &StoredExperiment::number);
  return all;
}

std::vector<InterventionResult> experiments_in(const DescribedGraph& graph,
                                               const std::vector<StoredExperiment>& stored) {
  const auto as_it_is_now = [&](const AskedGroup& asked) {
    for (const DescribedGroup& group : graph.groups) {
      if (asked_group(graph, group).features == asked.features) return fmt::format("group:{}", group.group);
    }
    return fmt::format("former group “{}”", asked.name);
  };
  const auto by_its_features = [](const AskedGroup& asked) { return fmt::format("{}", asked.features); };
  std::vector<InterventionResult> all;
  std::map<std::string, std::size_t> places;
  for (const InterventionResult& experiment : stored) {
    // A group that was missing may be there now, and the row would then say the opposite.
    if (experiment.missing_group && experiment.missing_group.value() < std::ssize(graph.groups)) continue;
    const std::string identity = with_groups_spelled(experiment, by_its_features) + experiment.freeze;
    const std::size_t place = places.try_emplace(identity, all.size()).first->second;
    all.resize(places.size());
    all[place] = experiment;
    all[place].name = with_groups_spelled(experiment, as_it_is_now);
  }
  return all;
}

}  // namespace mechgraph
