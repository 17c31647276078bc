#include "commands/commands.hpp"
#include "scoring_command.hpp"

namespace mechgraph {
namespace {

class CircuitEvaluateCommand : public ScoringCommand {
  Options own_options() override {
    return {flag_option("complement", complement_, "score all the other edges instead"), split_option(split_)};
  }

  Result score(const Job& job, GivenCircuits& given) override {
    const auto [setting, scores] = evaluate_circuit(job.comm, given, split_, complement_);
    const std::string name = (complement_ ? "all but " : "") + Path(job.operands.front()).filename().string();
    Result result{.json = setting, .document = scores_document({{name, setting.ablation, scores.edges, scores}})};
    result.json.update(Json(scores));
    if (scores.ioi_heads) result.document.append(ioi_heads_document({*scores.ioi_heads}));
    result.document.text(setting_line(setting));
    return result;
  }

  double passes(const Job& job, GivenCircuits& given) override { return passes_of_evaluation(job.comm, given, split_); }

  bool complement_ = false;
  std::string split_ = "auto";
};

}  // namespace

CommandInfo circuit_evaluate_info() {
  return {"circuit evaluate", "FILE", "score a circuit on a task",
          "mechgraph circuit evaluate runs/aga/circuit-00.json --task ana --json",
          make_command<CircuitEvaluateCommand>};
}

}  // namespace mechgraph
