#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "features/pipeline/cost.hpp"
#include "features/pipeline/run.hpp"
#include "features/results/caveats.hpp"

namespace mechgraph {
namespace {

class CollectCommand : public Command {
 public:
  /// All those of `run`, so that one config serves both.
  Options options() override { return join({destination_options(out_), settings_.options()}); }

  Result run(const Job& job) override {
    Output out(job.comm, out_, run_format);
    const Json summary = collect_run(out, job.use_device(settings_.compute), settings_);
    return job.comm.is_root() ? Result{summary, describe_activations(summary)} : Result{};
  }

  bool resumes() const override { return true; }
  Submission plan(const Job& job, const Site& /*site*/, const BatchJob& whole) override {
    return {out_, check_run(job.comm, settings_, out_).activation_bytes, {whole}, settings_.input_files()};
  }

 private:
  Destination out_;
  RunSettings settings_;
};

}  // namespace

std::string describe_activations(const Json& summary) {
  const Json& explained = summary.at("explained_variance");
  std::string remarks;
  for (const auto& [label, text] : {std::pair{"", describe_reading(summary)}, {"health", health_caveat(summary)}}) {
    if (!text.empty()) remarks += fmt::format("{:<12}{}\n", label, text);
  }
  return fmt::format("{:<12}{}\n{:<12}{}, with L0 {} and explained variance {}\n{}", "dictionary",
                     summary.value("/inputs/dictionary/name"_json_pointer, "unknown: activations made elsewhere"),
                     "tokens", with_commas(summary.at("tokens")), figure(summary.at("l0"), 1), figure(explained, 3),
                     remarks);
}

CommandInfo collect_info() {
  return {"collect", "", "the first stage of run alone: a dictionary's activations on a corpus",
          "mechgraph collect --sae.name my-dictionary --corpus.path texts.jsonl --precision bf16 --out runs/first",
          make_command<CollectCommand>};
}

}  // namespace mechgraph
