#include "commands/commands.hpp"
#include "scoring_command.hpp"

namespace mechgraph {
namespace {

class FaithfulnessCommand : public ScoringCommand {
 public:
  /// MIB's, whatever the scores were found under.
  FaithfulnessCommand() { settings().experiment.ablation = "interchange"; }

 private:
  Options own_options() override { return faithfulness_.options(); }

  Result score(const Job& job, GivenCircuits& given) override {
    const EdgeFaithfulness result = measure_faithfulness(job.comm, given, faithfulness_);
    return {.json = result, .document = edge_faithfulness_document(result)};
  }

  double passes(const Job& job, GivenCircuits& given) override {
    return passes_of_faithfulness(job.comm, given, faithfulness_);
  }

  FaithfulnessSettings faithfulness_;
};

}  // namespace

CommandInfo circuit_faithfulness_info() {
  return {"circuit faithfulness", "FILE", "score a ranking of edges as the MIB benchmark does",
          "mechgraph circuit faithfulness runs/eap/circuit-00.json", make_command<FaithfulnessCommand>};
}

}  // namespace mechgraph
