#include <thread>

#include "commands/commands.hpp"
#include "engine/self_check/self_check.hpp"
#include "features/pipeline/probe_output.hpp"
#include "members.hpp"

namespace mechgraph {
namespace {

class ProbeCommand : public LocalCommand {
 public:
  Options options() override {
    return join(
        {{path_option("file", file_.path, "in place of TEXT: a file of text, or a data file with a text in each row"),
          file_.text_field_option(),
          flag_option("motifs", by_motifs_, "what the motifs predict, with no model or dictionary"),
          integer_option("top", top_, 1, max_features, "features to show for each token; --json lists all")},
         moved_.options(),
         {flag_option("sae.check", check_, "false goes on when the dictionary fails the health check")},
         without(compute_.options(), {"precision"})});
  }

  Result run_alone(const std::vector<std::string>& operands) override {
    const auto runs = std::make_shared<std::deque<ProbedRun>>(open_runs(operands));
    set_threads(static_cast<int>(compute_.threads.value_or(std::thread::hardware_concurrency())));
    const std::optional<std::string> typed = typed_text(operands);
    const auto device = [&](Precision precision) {
      Device own = choose_device(at(precision), 0);
      own.budget = budget_of(own, compute_, 1);
      if (own.traits().is_accelerator) require_agreement_with_cpu(own);
      return own;
    };
    by_motifs_ ? probe_by_motifs(*runs, typed, file_, moved_) : probe_runs(*runs, typed, file_, moved_, check_, device);
    return {.stream = [runs, top = top_](bool as_json, const WritePiece& write) {
      (as_json ? write_probe_json : write_probe_tables)(*runs, top, write);
    }};
  }

  bool has_cost() const override { return true; }
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    PlannedJob planned = Command::plan(job, platform, whole);
    std::deque<ProbedRun> runs = open_runs(job.operands);
    if (by_motifs_) {
      planned.cost.add_note("With --motifs, no model is run.");
      return planned;
    }
    planned.jobs.front().runs_a_model = compute_.device == "cuda";
    Hardware one_rank = compute_.device == "cuda" ? platform.for_models : platform.for_analysis;
    one_rank.nodes = one_rank.ranks = 1;
    const auto machine = [&](Precision precision) { return one_rank.machine(at(precision)); };
    planned.cost = probe_cost(runs, typed_text(job.operands), file_, moved_, machine);
    return planned;
  }

 private:
  ComputeSettings at(Precision precision) const {
    ComputeSettings settings = compute_;
    settings.precision = precision;
    return settings;
  }

  std::deque<ProbedRun> open_runs(const std::vector<std::string>& operands) const {
    if (file_.path.empty() == (operands.size() == 1)) bad_input("mechgraph probe needs either a TEXT or --file");
    std::deque<ProbedRun> runs;
    for (const std::string& name : run_names(operands[0]))
      runs.push_back({name, RunReader(member_folder(operands[0], name))});
    return runs;
  }

  std::optional<std::string> typed_text(const std::vector<std::string>& operands) const {
    return file_.path.empty() ? std::optional(operands[1]) : std::nullopt;
  }

  PromptFile file_;
  bool by_motifs_ = false;
  Index top_ = 3;
  MovedWeights moved_;
  std::optional<bool> check_;
  /// For a short text, starting a GPU takes longer than the CPU does.
  ComputeSettings compute_{.device = "cpu"};
};

}  // namespace

CommandInfo probe_info() {
  return {"probe", "RUN [TEXT]", "the features that fire on each token of a text",
          R"(mechgraph probe runs/first "Das Wetter ist schön.")", make_command<ProbeCommand>};
}

}  // namespace mechgraph
