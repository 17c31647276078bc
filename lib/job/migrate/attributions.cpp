#include "job/migrate/attributions.hpp"

#include "base/files.hpp"
#include "base/strings.hpp"
#include "io/formats.hpp"
#include "io/json_parser.hpp"
#include "job/migrate/results.hpp"
#include "job/migrate/version_1.hpp"
#include "job/storage/hdf5_reader.hpp"
#include "job/storage/ledger.hpp"

namespace mechgraph {
namespace {

/// The group with its features, each as a layer, a position and an id.
Json group_by_features(const Json& graph, const Json& group) {
  std::vector<std::array<Index, 3>> features;
  for (const Json& node : graph.at("nodes")) {
    if (node.at("unit") == "group:" + group.at("group").dump())
      features.push_back({node.at("layer"), node.at("position"), node.at("index")});
  }
  std::ranges::sort(features);
  return {{"group", group.at("group")}, {"name", group.at("name")}, {"features", features}};
}

void upgrade_experiment(const Json& graph, Json& experiment) {
  experiment.update({{"asked", experiment.at("name")},
                     {"freeze", graph.at("freeze")},
                     {"logits", graph.at("logits")},
                     {"groups", Json::array()}});
  const bool changed_nothing = experiment.at("features") == 0;
  if (changed_nothing)
    experiment.update({{"predicted", Json()}, {"true", Json::array()}, {"probabilities", Json::array()}});
  const std::string asked = replace_all(lower_case(experiment.at("name").get<std::string>()), " ", "");
  for (const std::string_view member : split(std::string_view(asked).substr(0, asked.find_last_of("x*=")), ',')) {
    if (!member.starts_with("group:")) continue;
    const Index number = parse_integer(member.substr(member.find(':') + 1)).value_or(0);
    if (number < std::ssize(graph.at("groups"))) {
      experiment["groups"].push_back(group_by_features(graph, graph.at("groups").at(number)));
    } else if (changed_nothing) {
      experiment["missing_group"] = number;
    }
  }
}

/// Null if the file is missing or damaged, which the job that reads it in earnest then reports.
Json json_if_readable(const Path& file) try { return read_json(file); } catch (const InputError&) {
  return {};
}

bool is_version_1(const Json& result) {
  return result.is_object() && result.value("version", Json()) == 1;
}

}  // namespace

void upgrade_attribution_result(const std::string& format, Json& result) {
  if (format == attributions_format) {
    // Only each graph's own file says what was frozen.
    for (Json& graph : result.at("graphs")) graph.update({{"fingerprint", ""}, {"freeze", ""}});
  }
  if (format != "mechgraph.attribution-groups") return;
  result.update({{"fingerprint", ""}, {"matrix_fingerprint", ""}, {"names_fingerprint", ""}});
  for (Json& experiment : result.at("interventions")) upgrade_experiment(result, experiment);
}

void upgrade_attribution_config(std::vector<Assignment>& values) {
  constexpr std::array<NewerOption, 1> newer{{{"logits.field", "none"}}};
  add_old_values(values, newer);
}

std::map<std::string, Json> experiments_without_files(const Path& folder) {
  std::map<std::string, Json> files;
  if (const Json summary = json_if_readable(folder / "summary.json"); !summary.is_null() && !is_version_1(summary))
    return files;
  const Ledger ledger(folder / folder_ledger);
  for (const Path& file : list_files(folder, ".json")) {
    if (file.stem().extension() != ".groups") continue;
    const Json stored = json_if_readable(file);
    const std::string slug = file.stem().stem();
    if (!is_version_1(stored) || stored.value("slug", Json()) != slug) continue;
    const Json graph = upgraded(stored, file);
    if (graph.at("interventions").empty()) continue;
    // Both start with the fingerprint of the model and the transcoders.
    const auto entry = ledger.entries.find(file.filename());
    const std::string fingerprint =
        entry != ledger.entries.end() && !entry->second.fingerprint.empty()
            ? entry->second.fingerprint
            : Hdf5Reader(folder / (slug + ".h5"), "mechgraph.attribution").text_attribute("fingerprint").value_or("");
    Index number = 0;
    for (Json experiment : graph.at("interventions")) {
      experiment.update({{"format", "mechgraph.attribution-experiment"},
                         {"version", format_version},
                         {"fingerprint", fingerprint},
                         {"slug", slug},
                         {"number", number}});
      files[fmt::format("experiments/{}/version-1-{}.json", slug, number++)] = experiment;
    }
  }
  return files;
}

}  // namespace mechgraph
