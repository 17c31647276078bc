#include "circuits/pipeline/evaluate.hpp"

#include "base/progress.hpp"
#include "base/random.hpp"
#include "circuits/analysis/census.hpp"
#include "circuits/analysis/faithfulness.hpp"
#include "circuits/analysis/ioi_heads.hpp"

namespace mechgraph {
namespace {

/// Collective. Records the split in `result`.
Evaluator on_split(const Communicator& comm, GivenCircuits& given, std::string name, Json& result) {
  Experiment& experiment = given.experiment;
  const std::string found_on =
      comm.agreed([&] { return given.files.front().record().object("task").get<std::string>("identity", ""); });
  if (name == "auto") name = experiment.task().is_file() && found_on != experiment.task().identity() ? "all" : "test";
  const auto split = static_cast<Split>(find_choice(name, split_names));
  const Prompts prompts = experiment.prompts(split);
  comm.agree([&] {
    if (prompts.empty()) bad_input("the task has no prompts for validation");
  });
  result.update({{"split", name}, {"items", prompts.size()}});
  return experiment.evaluator(split);
}

}  // namespace

Option split_option(std::string& split) {
  return choice_option(
      "split", split, {"auto", "train", "validation", "test", "all"},
      "train, validation, test or all; auto is test, but all of a file that the circuit was not found on");
}

Json evaluate_circuit(const Communicator& comm, GivenCircuits& given, const std::string& split, bool complement) {
  const Experiment& experiment = given.experiment;
  Json result = given.record();
  const Evaluator evaluate = on_split(comm, given, split, result);
  const Circuit circuit = complement ? ~given.circuits.front() & experiment.allowed() : given.circuits.front();
  result.update(assess(comm, *evaluate.model, evaluate.prompts, circuit, experiment.allowed()));
  if (experiment.is_gpt2_on_ioi()) result["ioi_heads"] = recall_ioi_heads(experiment.graph(), circuit);
  return result;
}

Options FaithfulnessSettings::options() {
  return {split_option(split), flag_option("negate", negate, "the file's lowest scores are the most helpful edges"),
          flag_option("random", random, "also measure random scores, drawn from the seed"), seed_option(seed)};
}

Json measure_faithfulness(const Communicator& comm, GivenCircuits& given, const FaithfulnessSettings& settings) {
  const CircuitFile& file = given.files.front();
  std::vector<float> scores = comm.agreed([&] { return file.scores(given.experiment.graph()); });
  const std::string method = comm.agreed([&] { return file.record().get<std::string>("method", ""); });
  Json result = given.record();
  const Evaluator evaluate = on_split(comm, given, settings.split, result);
  const auto curve = [&] { return faithfulness_curve(evaluate, scores, given.experiment.allowed()); };

  if (settings.negate) std::ranges::transform(scores, scores.begin(), std::negate());
  result["by_score"] = curve();
  // A gate's logit is no effect: far below 0 it means that the edge is not needed.
  const bool are_logits = method == "discogp" || method == "edge-pruning";
  for (float& score : scores) score = std::abs(score);
  result["by_magnitude"] = are_logits ? result["by_score"] : curve();
  result["cpr"] = result["by_score"]["area"];
  result["cmd"] = result["by_magnitude"]["distance"];
  if (settings.random) {
    Random random(settings.seed, "scores");
    for (float& score : scores) score = static_cast<float>(random.uniform());
    result["random"] = curve();
  }
  return result;
}

Json find_core_of(GivenCircuits& given, const CoreSettings& settings) {
  Experiment& experiment = given.experiment;
  const Evaluator validation = experiment.evaluator(Split::validation);
  Json result = given.record();
  result.update(
      describe_core(validation, experiment.evaluator(Split::test), given.circuits, experiment.allowed(), settings));
  return result;
}

Json take_census(GivenCircuits& given, const std::optional<NecessitySettings>& necessity) {
  Experiment& experiment = given.experiment;
  Json result = given.record();
  std::vector<Necessity> necessities;
  for (std::size_t i = 0; necessity && i < given.circuits.size(); ++i) {
    const Evaluator validation = experiment.evaluator(Split::validation);
    necessities.push_back(find_necessary_edges(validation, given.circuits[i], given.circuits, *necessity));
    result["items"] = validation.prompts.size();
    note(fmt::format("circuit {}: {} edges are necessary", i, necessities.back().edges.size()));
  }
  result.update(describe_census(experiment.graph(), given.circuits, necessities));
  for (std::size_t i = 0; experiment.is_gpt2_on_ioi() && i < given.circuits.size(); ++i) {
    result["circuits"][i]["ioi_heads"] = recall_ioi_heads(experiment.graph(), given.circuits[i]);
  }
  return result;
}

}  // namespace mechgraph
