#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "features/pipeline/run_set.hpp"
#include "features/results/caveats.hpp"
#include "members.hpp"

namespace mechgraph {
namespace {

class CollectCommand : public Command {
 public:
  /// All those of `run`, so that one config serves both.
  Options options() override { return join({destination_options(out_), request_.options()}); }

  Result run(const Job& job) override {
    const Device device = job.use_device(request_.common.compute);
    RunSet runs(job.comm, out_, request_);
    const Json result = runs.output().result(runs.run(RunDepth::activations, device));
    if (!job.comm.is_root()) return {};
    return {result, runs.output().is_set() ? describe_members(result["members"]) : describe_activations(result)};
  }

  bool resumes() const override { return true; }
  Submission plan(const Job& job, const Site& /*site*/, const BatchJob& whole) override {
    RunSet runs(job.comm, out_, request_, Locking::none);
    return {out_, runs.check(RunDepth::activations), {whole}, runs.input_files()};
  }

 private:
  Destination out_;
  RunRequest request_;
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
