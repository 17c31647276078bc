#include "base/strings.hpp"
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
    const Json result = measure_faithfulness(job.comm, given, faithfulness_);
    Table table{{"share of the edges"}};
    for (const Json& point : result["by_score"]["points"]) table.push_back({percentage(point["share"])});
    for (const char* ranking : {"by_score", "by_magnitude", "random"}) {
      if (!result.contains(ranking)) continue;
      auto row = table.begin();
      row->push_back(replace_all(ranking, "_", " "));
      for (const Json& point : result[ranking]["points"]) (++row)->push_back(figure(point["faithfulness"]));
    }
    std::string text = fmt::format("{}\nCPR {}, CMD {} on {} prompts", format_table(table), figure(result["cpr"]),
                                   figure(result["cmd"]), with_commas(result["items"]));
    if (result.contains("random"))
      text += fmt::format("; of random scores {} and {}", figure(result["random"]["area"]),
                          figure(result["random"]["distance"]));
    return {result,
            text + (result["negated"] ? "\nThe file's lowest scores are taken as the most helpful edges\n" : "\n")};
  }

  FaithfulnessSettings faithfulness_;
};

}  // namespace

CommandInfo circuit_faithfulness_info() {
  return {"circuit faithfulness", "FILE", "MIB's faithfulness curve, CPR and CMD for a file's scores",
          "mechgraph circuit faithfulness runs/eap/circuit-00.json", make_command<FaithfulnessCommand>};
}

}  // namespace mechgraph
