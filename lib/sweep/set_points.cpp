#include "sweep/set_points.hpp"

#include <ranges>
#include <set>

#include "base/strings.hpp"
#include "features/pipeline/run_request.hpp"

namespace mechgraph {
namespace {

using Choice = std::map<std::string, std::string>;

constexpr std::array<std::string_view, 3> choosing_options{"activations", "sae.name", "sae.subfolder"};

bool chooses(const Assignment& option) {
  return std::ranges::count(choosing_options, option.name) > 0;
}

/// For each member, those of the choosing options that have a value.
std::vector<Choice> choices_of(const std::vector<Assignment>& given, bool& has_sets) {
  RunRequest request;
  assign(given, request.options());
  std::vector<Choice> choices;
  for (const auto& [name, settings] : request.members(HubSettings::from_environment())) {
    has_sets |= !name.empty();
    Choice& choice = choices.emplace_back(Choice{{"activations", settings.activations},
                                                 {"sae.name", settings.dictionary.name},
                                                 {"sae.subfolder", settings.dictionary.subfolder}});
    std::erase_if(choice, [](const auto& entry) { return entry.second.empty(); });
  }
  return choices;
}

GridPoint with_choice(GridPoint point, Choice choice, const std::set<std::string>& varying) {
  std::erase_if(point.all, chooses);
  std::erase_if(point.varied, chooses);
  for (const std::string& name : varying) point.varied.push_back({name, choice[name], "[vary]"});
  std::ranges::stable_sort(point.varied, {}, &Assignment::name);
  for (const auto& [name, value] : choice) {
    if (!value.empty()) point.all.push_back({name, value, "the sweep"});
  }
  return point;
}

}  // namespace

std::vector<GridPoint> with_sets_expanded(const std::vector<GridPoint>& points) {
  // Many points name the same dictionaries, which are looked for once.
  std::map<std::string, std::vector<Choice>> found;
  std::vector<const std::vector<Choice>*> choices;
  bool has_sets = false;
  for (const GridPoint& point : points) {
    std::vector<Assignment> given = point.all;
    std::erase_if(given, [](const Assignment& option) { return !chooses(option) && option.name != "sae.revision"; });
    std::string key;
    for (const Assignment& option : given) key += fmt::format("{}={}\n", option.name, option.value);
    if (!found.contains(key)) found[key] = choices_of(given, has_sets);
    choices.push_back(&found[key]);
  }
  if (!has_sets) return points;
  std::set<std::string> varying;
  for (const auto& entry : found) {
    for (const Choice& choice : entry.second)
      std::ranges::copy(std::views::keys(choice), std::inserter(varying, varying.end()));
  }
  std::vector<GridPoint> expanded;
  std::set<std::string> names;
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (const Choice& choice : *choices[i]) {
      GridPoint point = with_choice(points[i], choice, varying);
      if (names.insert(point.name()).second) expanded.push_back(std::move(point));
    }
    if (expanded.size() > Grid::max_points)
      bad_input("the grid has more than {} points", with_commas(Grid::max_points));
  }
  return expanded;
}

}  // namespace mechgraph
