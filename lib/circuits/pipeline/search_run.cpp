#include "circuits/pipeline/search_run.hpp"

#include <cmath>

#include "base/progress.hpp"
#include "base/version.hpp"
#include "circuits/analysis/fewest_edges.hpp"
#include "circuits/pipeline/checkpointed.hpp"
#include "circuits/pipeline/convergence.hpp"

namespace mechgraph {

SearchRuns::SearchRuns(SearchJob& search) : search_(&search), experiment_(&search.given.experiment) {
  if (search.settings.experiment.task.check == false) task_fault_ = experiment_->chance_finding();
  // Draw the prompts now: the first call is collective over all ranks, and a run may have only some.
  test_ = search.test_prompts();
  experiment_->prepare_control();
}

Problem SearchRuns::problem_of(const Communicator& team, Index run, Prompts training, const Path& folder) {
  const DiscoverSettings& settings = search_->settings;
  Problem problem{.model = &experiment_->model(),
                  .training = training,
                  .allowed = experiment_->allowed(),
                  .seed = settings.seed + run,
                  .team = team.as_team(),
                  .validation = experiment_->prompts(Split::validation),
                  .avoided = search_->avoided,
                  .max_overlap = settings.max_overlap,
                  .max_share = settings.method.name == "anneal" ? settings.method.anneal.max_shared : std::nullopt};
  for (Index other = 0; settings.repel && other < run; ++other) {
    const auto read = [&] { return CircuitFile(circuit_path(folder, other)).circuit(problem.graph()).edges(); };
    problem.avoided.push_back(Circuit::of(problem.graph(), team.from_root(read)));
  }
  return problem;
}

Discovery SearchRuns::discover(const Communicator& team, Index run, const Problem& problem, const SharedFiles& files) {
  const DiscoverSettings& settings = search_->settings;
  if (settings.method.is_given()) return {search_->given.circuits[run], std::vector<float>(problem.graph().edges())};
  const MethodSettings method = run > 0 && !settings.rename ? settings.method.varied() : settings.method;
  Discovery found = run_checkpointed(
      *method.make(problem), {files.target(search_->checkpoint_names(run)[0]), settings.checkpoint_steps, problem.team},
      fmt::format("circuit {}", run));
  if (method.is_eap() && !method.eap.edges) {
    Evaluator validation = experiment_->evaluator(Split::validation);
    validation.comm = team;
    const double least = least_passing_accuracy(validation.of(Circuit(problem.graph(), true)).accuracy);
    found.circuit = fewest_top_edges(validation, method.eap.keys(found.scores), problem.allowed, least);
  }
  return found;
}

void SearchRuns::polish(Index run, const Problem& problem, const SharedFiles& files, Found& found) const {
  const MethodSettings& method = search_->settings.method;
  Discovery& discovery = found.discovery;
  PolishSettings settings = method.resolved_polish();
  // The polish then makes the cut, with its checks.
  if (discovery.uncut && !settings.edges) settings.edges = discovery.circuit.size();
  Polish polish(problem, settings, discovery.uncut.value_or(discovery.circuit),
                method.is_given() ? std::vector<float>() : discovery.scores);
  const Discovery polished = run_checkpointed(
      polish, {files.target(search_->checkpoint_names(run)[1]), search_->settings.checkpoint_steps, problem.team},
      fmt::format("polish {}", run));
  found.unpolished = problem.cleaned(discovery.circuit);
  std::vector<PolishCut>& cuts = found.cuts.emplace();
  for (const auto& [edges, loss, validation] : polish.rounds()) {
    cuts.push_back({edges, loss, validation.has_value()});
    if (validation) cuts.back().validation = {validation->loss, validation->accuracy};
  }
  discovery.circuit = polished.circuit;
  discovery.warning = polished.warning;
  if (!method.is_given()) return;
  discovery.scores = polished.scores;
  discovery.curve = polished.curve;
}

std::optional<std::vector<SizePoint>> SearchRuns::sizes_of(const Communicator& team, const Problem& problem,
                                                           const Found& found) const {
  constexpr Index curve_prompts = 128;
  const MethodSettings& method = search_->settings.method;
  if (problem.model->ablation() == Ablation::zero || !problem.avoided.empty() || method.is_given() ||
      search_->settings.experiment.task.swap_answers == true)
    return std::nullopt;
  const std::vector<float> keys = method.is_eap() ? method.eap.keys(found.discovery.scores) : found.discovery.scores;
  std::vector<Circuit> circuits;
  // Up to an eighth of the edges, and down to a thousandth.
  for (Index shift = 10; shift >= 3; --shift) {
    if (const Index size = problem.graph().edges() >> shift; size > 0)
      circuits.push_back(problem.cleaned(Circuit::highest(keys, size, problem.allowed)));
  }
  const Evaluator evaluate{.comm = team, .model = problem.model, .prompts = test_, .with_kl = true};
  std::vector<SizePoint> points;
  points.reserve(circuits.size());
  for (const Trial& trial : evaluate.first(curve_prompts)(circuits))
    points.push_back({circuits[points.size()].size(), trial.kl, trial.accuracy});
  return points;
}

CircuitRecord SearchRuns::record_of(const Communicator& team, const Problem& problem, const Found& found) {
  const Circuit& circuit = found.discovery.circuit;
  CircuitRecord record = search_->given.list_record(problem.training, problem.validation);
  record.method = search_->settings.method.name;
  record.options = values_of(without(search_->settings.resolved_options(), {"runs"})).get<RecordedOptions>();
  record.seed = problem.seed;
  record.split = "test";
  record.polish = found.cuts;
  record.written_by = version();
  record.fingerprint = search_->fingerprint;
  std::vector<SearchStep> curve;
  curve.reserve(found.discovery.curve.size());
  for (const CurvePoint& point : found.discovery.curve) curve.push_back({point.step, point.loss, point.edges});
  if (!curve.empty()) record.curve = curve;
  record.sizes = sizes_of(team, problem, found);

  const ValidationScores validation = validate(problem, circuit);
  if (!problem.validation.empty()) record.validation = validation;
  std::string warning = shortfall(validation);
  if (const OverlapBudget budget = problem.budget(); warning.empty() && !budget.holds(circuit)) {
    warning = fmt::format("its IoU with an avoided circuit is {}, above max-overlap",
                          percentage(budget.largest_iou(circuit)));
  }
  if (warning.empty()) warning = found.discovery.warning.empty() ? task_fault_ : found.discovery.warning;
  record.converged = warning.empty();
  record.warning = warning;

  CircuitScores& scores =
      record.scores.emplace(experiment_->score({team, problem.model, test_}, circuit, Split::test, found.unpolished));
  scores.logit_diffs.reset();
  if (const OverlapBudget earlier{problem.avoided}; !problem.avoided.empty()) {
    scores.largest_iou = earlier.largest_iou(circuit);
    if (scores.unpolished && found.unpolished) scores.unpolished->largest_iou = earlier.largest_iou(*found.unpolished);
  }
  return record;
}

void SearchRuns::run(const Communicator& team, Index run, const SharedFiles& files) {
  const Stopwatch stopwatch;
  const DiscoverSettings& settings = search_->settings;
  const Task& task = experiment_->task();
  const Prompts usual = experiment_->prompts(Split::train);
  const std::vector<Prompt> single =
      settings.rename ? task.renamed(usual, settings.seed + run) : std::vector(usual.begin(), usual.end());
  const std::vector<Prompt> twins = settings.twins ? task.with_twins(single) : std::vector<Prompt>();
  Problem problem = problem_of(team, run, twins.empty() ? single : twins, files.folder);
  problem.group = twins.empty() ? 1 : 2;

  Found found{discover(team, run, problem, files)};
  if (settings.method.is_polished()) polish(run, problem, files, found);
  const Circuit& circuit = found.discovery.circuit = problem.cleaned(found.discovery.circuit);
  CircuitRecord record = record_of(team, problem, found);
  record.seconds = std::round(stopwatch.seconds() * 100) / 100;
  team.on_root([&] {
    write_circuit(files.target(circuit_path({}, run)), problem.graph(), circuit, found.discovery.scores, record);
    for (const std::string& name : search_->checkpoint_names(run)) files.remove(name);
  });
  note(fmt::format("circuit {}: {} edges, done in {:.1f} s", run, circuit.size(), stopwatch.seconds()));
}

}  // namespace mechgraph
