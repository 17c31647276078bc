#include <thread>

#include "commands/commands.hpp"
#include "engine/self_check/self_check.hpp"
#include "live/lens/layer_predictions.hpp"
#include "live/model/probe_output.hpp"

namespace mechgraph {
namespace {

class ProbeCommand : public LocalCommand {
 public:
  Options options() override {
    return join(
        {{path_option("file", file_.path, "in place of TEXT: a file of text, or a data file with a text in each row"),
          file_.text_field_option(), flag_option("chat", as_chat_, "write each text as the user's turn of a chat"),
          flag_option("motifs", by_motifs_, "what the motifs predict, with no model or dictionary"),
          flag_option("lens", by_layer_, "in place of features, the next token that each block predicts"),
          integer_option("top", top_, 1, max_features,
                         "features to show for each token; --json lists all, and with --lens this many tokens")},
         without(live_.options(), {"precision"})});
  }

  Result run_alone(const std::vector<std::string>& operands) override {
    const PromptSource source = source_of(operands);
    const auto model = std::make_shared<LiveModel>(operands[0], live_, [this](Precision precision) {
      Device own = choose_device(live_.at(precision), 0);
      own.budget = budget_of(own, live_.compute, 1);
      if (own.traits().is_accelerator) require_agreement_with_cpu(own);
      return own;
    });
    set_threads(static_cast<int>(live_.compute.threads.value_or(std::thread::hardware_concurrency())));
    if (by_layer_) {
      const LayerPredictions found = predict_by_layer(*model, source, top_);
      return {.json = found, .document = layer_document(found)};
    }
    const auto runs =
        std::make_shared<std::deque<ProbedRun>>((by_motifs_ ? probe_by_motifs : probe_runs)(*model, source, {}));
    return {.stream = [model, runs, top = top_](bool as_json, const WritePiece& write) {
      (as_json ? write_probe_json : write_probe_tables)(*runs, top, write);
    }};
  }

  bool has_cost() const override { return true; }
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    PlannedJob planned = Command::plan(job, platform, whole);
    const PromptSource source = source_of(job.operands);
    LiveModel model(job.operands[0], live_, {});
    if (by_motifs_) {
      planned.cost.add_note("With --motifs, no model is run.");
      return planned;
    }
    planned.jobs.front().runs_a_model = live_.compute.device == "cuda";
    Hardware one_rank = live_.compute.device == "cuda" ? platform.for_models : platform.for_analysis;
    one_rank.nodes = one_rank.ranks = 1;
    const auto machine = [&](Precision precision) { return one_rank.machine(live_.at(precision)); };
    planned.cost = by_layer_ ? layer_prediction_cost(model, source, top_, machine) : probe_cost(model, source, machine);
    return planned;
  }

 private:
  PromptSource source_of(const std::vector<std::string>& operands) const {
    if (file_.path.empty() == (operands.size() == 1)) bad_input("mechgraph probe needs either a TEXT or --file");
    if (by_motifs_ && by_layer_) bad_input("give --motifs or --lens, not both");
    return {.typed = {operands.begin() + 1, operands.end()}, .file = file_, .as_chat = as_chat_};
  }

  PromptFile file_;
  bool as_chat_ = false;
  bool by_motifs_ = false;
  bool by_layer_ = false;
  Index top_ = 3;
  /// For a short text, starting a GPU takes longer than the CPU does.
  LiveSettings live_{.compute = {.device = "cpu"}};
};

}  // namespace

CommandInfo probe_info() {
  return {"probe", "RUN [TEXT]", "list the features that fire on each token of a text",
          R"(mechgraph probe runs/first "Das Wetter ist schön.")", make_command<ProbeCommand>};
}

}  // namespace mechgraph
