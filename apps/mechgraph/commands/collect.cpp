#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "features/pipeline/run_set.hpp"
#include "features/results/run_summary.hpp"
#include "members.hpp"

namespace mechgraph {
namespace {

class CollectCommand : public ModelCommand {
 public:
  /// All those of `run`, so that one config serves both.
  Options options() override { return join({destination_options(out_), request_.options()}); }

  Result run(const Job& job) override {
    const Device device = job.use_device(request_.common.compute);
    RunSet runs(job.comm, out_, request_);
    const std::vector<RunSummary> summaries = runs.run(RunDepth::activations, device);
    return job.comm.is_root() ? result_of_runs(column(runs.members(), &RunMember::name), summaries) : Result();
  }

  bool resumes() const override { return true; }
  std::vector<UsedModel> models(const HubSettings& hub) override { return request_.models(hub); }
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    RunSet runs(job.comm, out_, request_, Locking::none);
    const Machine machine = platform.for_models.machine(request_.common.compute);
    JobCost cost = runs.cost(RunDepth::activations, machine, machine);
    return {{out_, {whole}, runs.input_files()}, std::move(cost)};
  }

 private:
  Destination out_;
  RunRequest request_;
};

}  // namespace

CommandInfo collect_info() {
  return {"collect", "", "do only the part of run that needs the model",
          "mechgraph collect --sae.name my-dictionary --corpus.path texts.jsonl --out runs/first",
          make_command<CollectCommand>};
}

}  // namespace mechgraph
