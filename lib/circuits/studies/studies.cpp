#include "circuits/studies/studies.hpp"

#include <fmt/ranges.h>

#include <set>

#include "base/files.hpp"
#include "base/strings.hpp"
#include "base/version.hpp"
#include "circuits/pipeline/given_circuits.hpp"
#include "storage/folder_lock.hpp"

namespace mechgraph {
namespace {

std::vector<CircuitStudy> all_studies() {
  return {pairs_study(),        many_study(), acdc_order_study(), eap_names_study(),
          pruning_loss_study(), core_study(), linearity_study(),  uniqueness_study()};
}

CircuitStudy find_study(const std::string& name) {
  for (const CircuitStudy& study : all_studies()) {
    if (study.name == canonical_name(name)) return study;
  }
  bad_input("there is no circuit study \"{}\".{} They are {}", name, suggestion(name, circuit_study_names()),
            fmt::join(circuit_study_names(), ", "));
}

void require_distinct_folders(const StudyPlan& plan) {
  std::set<Path> folders;
  for (const SearchGroup& group : plan.groups) {
    if (folders.insert(group.front().folder).second) continue;
    bad_input("two models or two tasks have the same name, so both would be searched in {}. Rename one",
              group.front().folder.string());
  }
}

/// Those that affect results.
Options resolved_options(CircuitStudySettings& settings) {
  Options options = settings.options();
  std::erase_if(options, [](const Option& option) {
    return std::set<std::string>{"device", "threads", "checkpoint-steps", "study.rediscover"}.contains(option.name);
  });
  return options;
}

}  // namespace

std::vector<std::string> circuit_study_names() {
  return column(all_studies(), &CircuitStudy::name);
}

PreparedStudy::PreparedStudy(const Communicator& comm, const std::string& name, const CircuitStudySettings& settings,
                             const Destination& out)
    : study_(comm.agreed([&] { return find_study(name); })),
      context_{comm, {}, &settings, out, comm.agreed([&] { return study_.plan(settings, out.folder); })} {
  const StudyPlan& plan = context_.plan;
  std::vector<Path> given = settings.circuits;
  if (!settings.core.given.empty()) given.push_back(settings.core.given);
  comm.agree([&] {
    if (!given.empty() && study_.name != "core")
      bad_input("only the study core takes --study.circuits or --core.given");
    require_distinct_folders(plan);
  });
  comm.on_root([&] { RunFolder{out.folder}.require_no_other_use(circuit_studies_format, out.force); });

  std::vector<Workload> workloads = plan.analysis;
  for (const SearchGroup& group : plan.groups) {
    // The later ones need circuits that may not be there yet.
    check_discovery(comm, group.front().settings, {group.front().folder, out.force});
    for (const PlannedSearch& search : group) workloads.push_back(workload_of(search.settings));
  }
  cost_ = check_workloads(comm, workloads);
  Json inputs{study_.name, version(), cost_.fingerprint};
  if (!given.empty()) {
    const GivenCircuits files(comm, {}, given, {plan.analysis.front().experiment});
    for (const Circuit& circuit : files.circuits) inputs.push_back(circuit.edges());
  }
  CircuitStudySettings copy = settings;
  context_.fingerprint = fingerprint_of(inputs.dump(), resolved_options(copy));
}

Json PreparedStudy::description() const {
  Json searches = Json::array();
  for (const SearchGroup& group : context_.plan.groups) {
    for (const PlannedSearch& search : group)
      searches.push_back({{"folder", search.folder}, {"runs", search.settings.runs}});
  }
  return {{"study", study_.name}, {"runs", cost_.runs}, {"flop", cost_.flop}, {"searches", searches}};
}

void PreparedStudy::run_share(const Device& device, Index share, Index shares) {
  std::vector<SearchGroup> mine;
  for (Index group = share; group < groups(); group += shares) mine.push_back(context_.plan.groups[group]);
  run_searches(context_.comm, device, mine, context_.out.force);
}

Json PreparedStudy::run(const Device& device) {
  const RunFolder folder{context_.out.folder};
  std::optional<FolderLock> lock;
  context_.comm.on_root([&] {
    lock.emplace(folder.root);
    remove_unfinished_files(folder.root);
  });
  run_share(device, 0, 1);
  context_.device = device;
  Json result = study_.analyse(context_);
  result.update({{"format", "mechgraph.circuit-study"}, {"version", circuit_version}, {"study", study_.name}});
  CircuitStudySettings settings = *context_.settings;
  for (const Option& option : resolved_options(settings)) {
    if (!option.values().empty())
      result["options"][option.name] = option.repeats() ? Json(option.values()) : Json(option.values()[0]);
  }
  context_.comm.on_root([&] {
    write_file(folder.root / (study_.name + ".md"), tables(result));
    write_json(folder.root / (study_.name + ".json"), result);
    std::vector<std::string> done = circuit_study_names();
    std::erase_if(done,
                  [&](const std::string& name) { return !std::filesystem::exists(folder.root / (name + ".json")); });
    write_json(folder.summary(), {{"format", circuit_studies_format}, {"version", circuit_version}, {"studies", done}});
  });
  return result;
}

std::string PreparedStudy::tables(const Json& result) const {
  return fmt::format("## {}\n\n{}", study_.name, study_.tables(result));
}

}  // namespace mechgraph
