#include "circuits/studies/studies.hpp"

#include <fmt/ranges.h>

#include <set>

#include "base/strings.hpp"
#include "base/version.hpp"
#include "circuits/pipeline/given_circuits.hpp"
#include "io/hash.hpp"
#include "io/published_paths.hpp"
#include "job/migrate/results.hpp"
#include "job/study.hpp"

namespace mechgraph {
namespace {

CircuitStudy find_study(const std::vector<CircuitStudy>& studies, const std::string& name) {
  for (const CircuitStudy& study : studies) {
    if (study.name == canonical_name(name)) return study;
  }
  const std::vector<std::string> names = column(studies, &CircuitStudy::name);
  bad_input("there is no circuit study \"{}\".{} They are {}", name, suggestion(name, names), fmt::join(names, ", "));
}

void require_distinct_folders(const StudyPlan& plan) {
  std::set<Path> folders;
  for (const SearchGroup& group : plan.groups) {
    if (folders.insert(group.front().folder).second) continue;
    bad_input("two models or two tasks have the same name, so both would be searched in {}. Rename one",
              group.front().folder.string());
  }
}

/// The options that affect results.
Options resolved_options(CircuitStudySettings& settings) {
  return without(without_machine_options(settings.options()), {"checkpoint-steps", "study.rediscover"});
}

/// Refuses an input that is given for another study.
void refuse_unread_inputs(const std::vector<CircuitStudy>& studies, const CircuitStudy& study,
                          CircuitStudySettings settings) {
  for (const Option& option : settings.options()) {
    std::vector<std::string> readers;
    for (const CircuitStudy& other : studies) {
      if (std::ranges::count(other.input_options, option.name) > 0) readers.push_back(other.name);
    }
    if (readers.empty() || std::ranges::count(readers, study.name) > 0 || option.values().empty()) continue;
    bad_input("only the study {} takes --{}", fmt::join(readers, " or "), option.name);
  }
}

std::vector<std::string> files_of(const CircuitStudy& study) {
  std::vector<std::string> files{study.name + ".json", study.name + ".md"};
  files.insert(files.end(), study.other_files.begin(), study.other_files.end());
  return files;
}

}  // namespace

std::vector<CircuitStudy> studies_of_edges() {
  return {pairs_study(), many_study(),      acdc_order_study(), eap_names_study(), pruning_loss_study(),
          core_study(),  linearity_study(), uniqueness_study(), methods_study()};
}

PreparedStudy::PreparedStudy(const Communicator& comm, std::vector<CircuitStudy> studies, const std::string& name,
                             const CircuitStudySettings& settings, const Destination& out)
    : studies_(std::move(studies)),
      study_(comm.agreed([&] { return find_study(studies_, name); })),
      context_{comm, Device(), &settings, out, comm.agreed([&] { return study_.plan(settings, out.folder); })} {
  const StudyPlan& plan = context_.plan;
  std::vector<Path> given = settings.circuits;
  if (!settings.core.given.empty()) given.push_back(settings.core.given);
  comm.agree([&] {
    refuse_unread_inputs(studies_, study_, settings);
    require_distinct_folders(plan);
  });
  if (study_.check != nullptr) own_inputs_ = study_.check(context_);
  Output(comm, out, circuit_studies_format, Locking::none).start(job_plan());

  workloads_ = plan.analysis;
  for (const SearchGroup& group : plan.groups) {
    // Only a group's first search is checked: the later ones need circuits that may not be there yet.
    count_due_runs(comm, SearchJob(comm, {}, group.front().settings), out.at(group.front().folder));
    for (const PlannedSearch& search : group) workloads_.push_back(workload_of(search.settings));
  }
  Json inputs{study_.name, version(), measure_workloads()};
  if (!given.empty()) {
    const GivenCircuits files(comm, {}, given, {plan.analysis.front().experiment});
    for (const Circuit& circuit : files.circuits) inputs.push_back(circuit.edges());
  }
  CircuitStudySettings copy = settings;
  context_.fingerprint = fingerprint_of(inputs.dump(), resolved_options(copy));
}

std::string PreparedStudy::measure_workloads() {
  Hasher hasher;
  for (Workload workload : workloads_) {
    const std::string key = format_ini(workload.experiment.options());
    if (sizes_.contains(key)) continue;
    const Experiment experiment(context_.comm, {}, workload.experiment);
    context_.comm.agree([&] { sizes_.try_emplace(key, experiment); });
    hasher.add(Json{experiment.setting(), experiment.task().fingerprint(), (~experiment.allowed()).edges()}.dump());
  }
  return hasher.finish();
}

JobCost PreparedStudy::cost(const Machine& machine) const {
  JobCost cost;
  cost.runs = 0;
  // The searches come first.
  std::vector<Workload> in_order = workloads_;
  std::ranges::stable_partition(in_order, [](const Workload& workload) { return workload.runs > 0; });
  for (Workload& workload : in_order)
    add_workload(workload, sizes_.at(format_ini(workload.experiment.options())), machine, cost);
  return cost;
}

std::vector<Path> PreparedStudy::input_files() const {
  std::vector<Path> files = context_.settings->circuits;
  std::ranges::copy(own_inputs_, std::back_inserter(files));
  for (const Workload& workload : context_.plan.analysis)
    std::ranges::copy(workload.experiment.input_files(), std::back_inserter(files));
  for (const SearchGroup& group : context_.plan.groups)
    std::ranges::copy(group.front().settings.input_files(), std::back_inserter(files));
  return files;
}

JobPlan PreparedStudy::job_plan() const {
  JobPlan plan{.texts = input_files(), .late_files = files_of(study_)};
  plan.late_files.insert(plan.late_files.end(), {ResultFolder::summary_file, ResultFolder().report_page()});
  return plan;
}

Json PreparedStudy::description() const {
  Json searches = Json::array();
  for (const SearchGroup& group : context_.plan.groups) {
    for (const PlannedSearch& search : group)
      searches.push_back({{"folder", search.folder}, {"runs", search.settings.runs}});
  }
  return {{"study", study_.name}, {"searches", searches}};
}

void PreparedStudy::run_share(const Device& device, Index share, Index shares) {
  std::vector<SearchGroup> mine;
  for (Index group = share; group < groups(); group += shares) mine.push_back(context_.plan.groups[group]);
  run_searches(context_.comm, device, mine, context_.out);
}

Json PreparedStudy::run(Output& output, const Device& device) {
  output.start(job_plan());
  run_share(device, 0, 1);
  context_.device = device;
  context_.output = &output;
  // The costly parts of an analysis are stages of their own. The rest is repeated, since it names features from runs
  // and lists circuits that may have changed.
  Json found = study_.analyse(context_);
  CircuitStudySettings settings = *context_.settings;
  found["options"] = values_of(resolved_options(settings));
  found = with_relative_names(std::move(found), output.folder());
  StudyJob job{.name = study_.name,
               .format = "mechgraph.circuit-study",
               .fingerprint = fingerprint_of(context_.fingerprint + format_json_line(found), {}),
               .compute = [&] { return found; },
               .document = [&](const Json& stored) { return document(stored); }};

  // Studies share their searches, so this one may have replaced the circuits that another describes.
  CircuitStudiesSummary summary{circuit_studies_format, format_version};
  for (const CircuitStudy& other : studies_) {
    const auto has_its_circuits = [&] {
      return read_result<StudySearches>(output.folder() / (other.name + ".json")).are_in(output.folder());
    };
    if (other.name != study_.name && !output.has(other.name + ".json")) continue;
    if (other.name == study_.name || context_.comm.from_root(has_its_circuits)) {
      summary.studies.push_back(other.name);
    } else {
      std::ranges::copy(files_of(other), std::back_inserter(job.dependents));
    }
  }
  Json result = ensure_study(output, job);
  context_.comm.on_root([&] { output.finish(summary); });
  return result;
}

Document PreparedStudy::document(const Json& result) const {
  return Document().heading(study_.name).append(study_.document(result));
}

}  // namespace mechgraph
