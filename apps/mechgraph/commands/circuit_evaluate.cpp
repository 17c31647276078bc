#include "base/strings.hpp"
#include "circuits/pipeline/evaluate.hpp"
#include "commands/commands.hpp"

namespace mechgraph {
namespace {

class EvaluateCommand : public Command {
 public:
  Options options() override { return settings_.options(); }

  Result run(const Job& job) override {
    const Json scores =
        evaluate_circuit(job.comm, job.use_device(settings_.experiment.compute), job.operands.front(), settings_);
    return {scores, describe_scores(scores)};
  }

  Submission plan(const Job& job, const Site& /*site*/, const BatchJob& whole) override {
    check_evaluation(job.comm, job.operands.front(), settings_);
    return {".", 0, {whole}};
  }

 private:
  EvaluateSettings settings_;
};

}  // namespace

std::string describe_scores(const Json& scores) {
  return fmt::format(
      "{} edges ({}), accuracy {} ({} to {}) on {} prompts, KL {}\n  complement {}, full model {}, empty {}\n",
      with_commas(scores.at("edges")), percentage(scores.at("density")), percentage(scores.at("accuracy")),
      percentage(scores.at("interval")[0]), percentage(scores.at("interval")[1]), with_commas(scores.at("items")),
      figure(scores.at("kl"), 3), percentage(scores.at("complement_accuracy")), percentage(scores.at("full_accuracy")),
      percentage(scores.at("empty_accuracy")));
}

CommandInfo circuit_evaluate_info() {
  return {"circuit evaluate", "FILE", "score a circuit on a task",
          "mechgraph circuit evaluate runs/aga/circuit-00.json --task ana --json", make_command<EvaluateCommand>};
}

}  // namespace mechgraph
