#include "circuits/pipeline/evaluate.hpp"

#include <cmath>

#include "base/progress.hpp"
#include "base/random.hpp"
#include "circuits/analysis/census.hpp"
#include "circuits/analysis/faithfulness.hpp"
#include "circuits/analysis/ioi_heads.hpp"
#include "circuits/pipeline/cost.hpp"

namespace mechgraph {
namespace {

/// Collective. Records the split in `setting`.
Evaluator on_unseen(GivenCircuits& given, Split split, GivenSetting& setting) {
  Index left_out = 0;
  const Evaluator evaluate = given.unseen(split, left_out);
  evaluate.comm.agree([&] {
    if (!evaluate.prompts.empty()) return;
    bad_input(
        "the search has seen all {} prompts of this split. To score them all the same, give `circuit evaluate` --split "
        "all",
        left_out);
  });
  setting.split = split == Split::all && left_out > 0 ? "unseen" : split_names[static_cast<std::size_t>(split)];
  setting.items = std::ssize(evaluate.prompts);
  setting.left_out = left_out;
  return evaluate;
}

/// Collective. Validation, unless the searches have trained on all of it.
Evaluator for_census(GivenCircuits& given, GivenSetting& setting) {
  Index left_out = 0;
  const bool has_validation = !given.unseen(Split::validation, left_out).prompts.empty();
  return on_unseen(given, has_validation ? Split::validation : Split::test, setting);
}

/// The share of the full model's products that a small circuit takes, or a change of one edge in it.
constexpr double share_of_a_circuit = 0.1;

Split split_named(const GivenCircuits& given, const std::string& name) {
  if (name != "auto") return static_cast<Split>(find_choice(name, split_names));
  const Task& task = given.experiment.task();
  const std::optional<CircuitTask>& found_on = given.files.front().record().task;
  return task.is_file() && (!found_on || found_on->identity != task.identity()) ? Split::all : Split::test;
}

}  // namespace

Evaluator on_split(const Communicator& comm, GivenCircuits& given, const std::string& name, GivenSetting& setting) {
  const Split split = split_named(given, name);
  if (name == "auto" || split == Split::test) return on_unseen(given, split, setting);
  const Prompts prompts = given.experiment.prompts(split);
  comm.agree([&] {
    if (prompts.empty()) bad_input("the task has no prompts for validation");
  });
  setting.split = name;
  setting.items = std::ssize(prompts);
  setting.left_out = 0;
  return given.experiment.evaluator(split);
}

Option split_option(std::string& split) {
  return choice_option(
      "split", split, {"auto", "train", "validation", "test", "all"},
      "train, validation, test or all; auto is test, but all of a file that the circuit was not found on");
}

CircuitEvaluation evaluate_circuit(const Communicator& comm, GivenCircuits& given, const std::string& split,
                                   bool complement) {
  Experiment& experiment = given.experiment;
  GivenSetting setting = given.setting();
  const Evaluator evaluate = on_split(comm, given, split, setting);
  const Circuit circuit = complement ? ~given.circuits.front() & experiment.allowed() : given.circuits.front();
  experiment.prepare_control();
  return {setting, experiment.score(evaluate, circuit, split_named(given, split))};
}

Options FaithfulnessSettings::options() {
  return {split_option(split),
          flag_option("negate", negate,
                      "the file's lowest scores are the most helpful edges; by default validation decides"),
          flag_option("random", random, "also measure random scores, drawn from the seed"), seed_option(seed)};
}

EdgeFaithfulness measure_faithfulness(const Communicator& comm, GivenCircuits& given,
                                      const FaithfulnessSettings& settings) {
  const CircuitFile& file = given.files.front();
  std::vector<float> scores = comm.agreed([&] { return file.scores(given.experiment.graph()); });
  const std::string method = file.record().method.value_or("");
  EdgeFaithfulness result{given.setting()};
  const Evaluator evaluate = on_split(comm, given, settings.split, result);
  const auto curve = [&] { return faithfulness_curve(evaluate, scores, given.experiment.allowed()); };

  std::vector<float> negated(scores.size());
  std::ranges::transform(scores, negated.begin(), std::negate());
  const auto area_on_validation = [&](const std::vector<float>& keys) {
    return faithfulness_curve(given.experiment.evaluator(Split::validation), keys, given.experiment.allowed()).area;
  };
  bool negates = settings.negate.value_or(false);
  // Tools differ in whether a score is of the metric or of the loss.
  if (!settings.negate && method.empty()) {
    const double as_given = area_on_validation(scores);
    negates = area_on_validation(negated) > as_given;
  }
  if (negates) scores = negated;
  result.negated = negates;
  result.by_score = curve();
  // A gate's logit is no effect: far below 0 it means that the edge is not needed.
  const bool are_logits = method == "anneal" || method == "discogp" || method == "edge-pruning" || method == "given";
  for (float& score : scores) score = std::abs(score);
  result.by_magnitude = are_logits ? result.by_score : curve();
  result.cpr = result.by_score.area;
  result.cmd = result.by_magnitude.distance;
  if (settings.random) {
    Random random(settings.seed, "scores");
    for (float& score : scores) score = static_cast<float>(random.uniform());
    result.random = curve();
  }
  return result;
}

CoreResult find_core_of(GivenCircuits& given, const CoreSettings& settings) {
  Experiment& experiment = given.experiment;
  GivenSetting setting = given.setting();
  const Evaluator test = on_unseen(given, Split::test, setting);
  // Validation only makes a choice here, so prompts that were trained on do no harm.
  const Evaluator validation = experiment.evaluator(Split::validation);
  CoreResult result = describe_core(validation, test, given.circuits, experiment.allowed(), settings);
  static_cast<GivenSetting&>(result) = setting;
  return result;
}

CensusResult take_census(GivenCircuits& given, const std::optional<NecessitySettings>& necessity) {
  const Experiment& experiment = given.experiment;
  GivenSetting setting = given.setting();
  std::vector<Necessity> necessities;
  std::vector<std::optional<ControlScores>> controls(given.circuits.size());
  if (necessity) {
    const Evaluator evaluate = for_census(given, setting);
    for (const Circuit& circuit : given.circuits) {
      necessities.push_back(find_necessary_edges(evaluate, circuit, given.circuits, *necessity));
      note(fmt::format("circuit {}: {} edges are necessary", necessities.size() - 1, necessities.back().edges.size()));
    }
    controls = control_scores(evaluate.comm, *evaluate.model, evaluate.prompts, given.circuits);
  }
  CensusResult result = describe_census(experiment.graph(), given.circuits, necessities);
  static_cast<GivenSetting&>(result) = setting;
  for (std::size_t i = 0; i < given.circuits.size(); ++i) {
    result.circuits[i].interchange = controls[i];
    if (experiment.is_gpt2_on_ioi())
      result.circuits[i].ioi_heads = recall_ioi_heads(experiment.graph(), given.circuits[i]);
  }
  return result;
}

double passes_of_evaluation(const Communicator& comm, GivenCircuits& given, const std::string& split) {
  GivenSetting setting;
  return passes_to_assess * std::ssize(on_split(comm, given, split, setting).prompts);
}

double passes_of_faithfulness(const Communicator& comm, GivenCircuits& given, const FaithfulnessSettings& settings) {
  // Refuses a file without scores.
  given.files.front().scores(given.experiment.graph());
  // Of a curve's twelve circuits, about five take all the products. Its corrupt prompts take one pass more.
  constexpr double passes_of_a_curve = 7;
  GivenSetting setting;
  return passes_of_a_curve * (settings.random ? 3 : 2) *
         std::ssize(on_split(comm, given, settings.split, setting).prompts);
}

double passes_of_core(GivenCircuits& given, const CoreSettings& settings) {
  GivenSetting setting;
  const Index test = std::ssize(on_unseen(given, Split::test, setting).prompts);
  const Index validation = std::ssize(given.experiment.evaluator(Split::validation).prompts);
  Circuit shared = given.circuits.front();
  for (const Circuit& circuit : given.circuits) shared = shared & circuit;
  // The greedy cut tries each edge, and then come the subsets of what is left.
  const double trials = shared.size() + std::exp2(std::min(shared.size(), settings.max_exhaustive) / 2.0);
  return share_of_a_circuit * (trials * validation + 2.0 * std::ssize(given.circuits) * test) + passes_to_assess * test;
}

double passes_of_census(GivenCircuits& given, const NecessitySettings& necessity) {
  GivenSetting setting;
  const Index prompts = std::ssize(for_census(given, setting).prompts);
  // About a tenth of the edges get past the screen.
  const double per_edge = std::min(necessity.screen.value_or(0), prompts) + prompts * (necessity.screen ? 0.1 : 1);
  double passes = 0;
  for (const Circuit& circuit : given.circuits) passes += share_of_a_circuit * circuit.size() * per_edge + prompts;
  return passes;
}

}  // namespace mechgraph
