#include "report/circuits/circuits_report.hpp"

#include "base/files.hpp"
#include "circuits/results/circuit_set.hpp"
#include "circuits/results/study_results.hpp"
#include "effects/results/overlap_result.hpp"
#include "effects/results/patching_result.hpp"
#include "job/migrate/results.hpp"
#include "report/circuits/set_page.hpp"

namespace mechgraph {
namespace {

/// The circuit files of each page of circuits, by its name.
using Sets = std::map<std::string, std::vector<Path>>;

std::vector<Path> files_of(const std::vector<FoundCircuit>& circuits, const Path& folder) {
  std::vector<Path> files(circuits.size());
  std::ranges::transform(circuits, files.begin(), [&](const FoundCircuit& circuit) { return folder / circuit.file; });
  return files;
}

/// The core's list of names takes its graph from the circuits that it came from.
void add_core_set(const Json& result, const Path& folder, Sets& sets) {
  const auto study = result.get<CoreStudyResult>();
  if (study.edges.empty()) return;
  std::vector<Path> sources;
  if (study.sets && !study.sets->empty()) {
    sources = files_of(study.sets->front().circuits, folder);
  } else {
    for (const std::string& name : study.files) sources.push_back(folder / name);
  }
  std::vector<Path>& files = sets["core and its circuits"] = {folder / "core.txt"};
  std::ranges::copy_if(sources, std::back_inserter(files), [](const Path& file) { return exists(file); });
}

/// What a report shows of a study.
struct StudyPage {
  Document (*document)(const Json&);
  /// Optional: circuits that none of its searches has.
  void (*add_sets)(const Json&, const Path&, Sets&) = nullptr;
  /// What depends on other folders, which the result names from its own.
  Document (*renewed)(const Json&, const Path&) = nullptr;
};

const std::map<std::string, StudyPage> study_pages{
    {"pairs", {pairs_study_document}},         {"many", {many_study_document}},
    {"acdc-order", {study_sets_document}},     {"eap-names", {eap_names_study_document}},
    {"pruning-loss", {study_sets_document}},   {"core", {core_study_document, add_core_set}},
    {"linearity", {linearity_study_document}}, {"uniqueness", {uniqueness_study_document}},
    {"methods", {methods_study_document}},     {"features", {study_sets_document, nullptr, overlap_document}}};

/// Adds nothing for a study whose circuits have been replaced.
void add_study_page(Report& report, const Path& folder, const std::string& study, Sets& sets) try {
  const auto shown = study_pages.find(study);
  if (shown == study_pages.end()) bad_input("{} lists an unknown study, {}", folder.string(), study);
  const Json result = read_result(folder / (study + ".json"));
  const auto searches = result.get<StudySearches>();
  if (!searches.are_in(folder)) return;
  Page page(report, study, study);
  page.append(shown->second.document(result));
  if (shown->second.renewed != nullptr) page.append(shown->second.renewed(result, folder));
  page.finish();
  report.link(study, page.route());
  // Studies share their searches, and some take more circuits of one than others.
  for (const SearchedSet& set : searches.all()) {
    std::vector<Path>& files = sets[set.name];
    if (set.circuits.size() > files.size()) files = files_of(set.circuits, folder);
  }
  if (shown->second.add_sets != nullptr) shown->second.add_sets(result, folder, sets);
} catch (const Json::exception& error) {
  bad_input("{} is not as mechgraph wrote it: {}", (folder / (study + ".json")).string(), error.what());
}

}  // namespace

Path write_circuit_files_report(const std::vector<Path>& files, OwnFiles& out, const Path& place) {
  const CircuitSet set = read_circuits(files);
  Report report(out, place);
  // Remove what a report of features has left in this place.
  for (const char* name : {"atlas", "maps"}) ReportFiles(out, place, name).remove_all();
  report.link("Circuits", add_set_page(report, "circuits", set));
  return report.finish();
}

Path write_circuits_report(const ResultFolder& folder, OwnFiles& out, const Path& place) {
  return write_circuit_files_report(files_of(read_result<SearchSummary>(folder.summary()).circuits, folder.root), out,
                                    place);
}

Path write_patching_report(const ResultFolder& folder, OwnFiles& out, const Path& place) {
  const auto maps = read_result<PatchingResult>(folder.summary());
  if (!maps.is_whole()) bad_input("{} is not as mechgraph wrote it: a map lacks cells", folder.summary().string());
  Report report(out, place);
  Page page(report, "patching", "Activation patching");
  page.append(patching_document(maps));
  page.finish();
  report.link("Patching", page.route());
  return report.finish();
}

Path write_circuit_studies_report(const ResultFolder& folder, OwnFiles& out, const Path& place) {
  const auto summary = read_result<CircuitStudiesSummary>(folder.summary());
  Report report(out, place);
  Sets sets;
  for (const std::string& study : summary.studies) add_study_page(report, folder.root, study, sets);
  LinkedTable rows = with_room_for_links({{"set", "circuits"}});
  for (const auto& [name, files] : sets) {
    const std::string route = add_set_page(report, name, read_circuits(files));
    rows.push_back({Cell(name, "#/" + route), Cell(std::to_string(files.size()))});
  }
  if (!sets.empty()) {
    Page page(report, "sets", "The circuits of each search");
    page.linked_table(rows);
    page.finish();
    report.link("Circuits", page.route());
  }
  return report.finish();
}

}  // namespace mechgraph
