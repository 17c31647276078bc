#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "features/pipeline/run_set.hpp"
#include "members.hpp"
#include "report/features/run_report.hpp"
#include "report/features/set_report.hpp"

namespace mechgraph {
namespace {

class RunCommand : public ModelCommand {
 public:
  Options options() override { return join({destination_options(out_), request_.options()}); }

  Result run(const Job& job) override {
    const Device device = job.use_device(compute());
    RunSet runs(job.comm, out_, request_);
    SetOutput& output = runs.output();
    const std::vector<RunSummary> summaries = runs.run(RunDepth::maps, device);
    std::vector<Path> reports(summaries.size());
    for (Index i = 0; i < std::ssize(summaries); ++i)
      reports[i] = write_run_report(output.member(i), output.member(i).folder());
    Result result;
    job.comm.on_root([&] {
      result = result_of_runs(column(runs.members(), &RunMember::name), summaries, reports);
      result.add_report(output.is_set() ? write_set_report(out_.folder, output.whole().files()) : reports.front());
    });
    return result;
  }

  bool resumes() const override { return true; }
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    const bool collects = request_.common.activations.empty();
    RunSet runs(job.comm, out_, request_, Locking::none);
    JobCost cost =
        runs.cost(RunDepth::maps, (collects ? platform.for_models : platform.for_analysis).machine(compute()));
    return {{out_, {{whole.name, whole.arguments, collects}}, runs.input_files()}, std::move(cost)};
  }

 private:
  ComputeSettings compute() const {
    ComputeSettings settings = request_.common.compute;
    // Finished activations need no GPU.
    if (!request_.common.activations.empty()) settings.device = "cpu";
    return settings;
  }

  Destination out_;
  RunRequest request_;
};

}  // namespace

CommandInfo run_info() {
  return {"run", "", "map a dictionary: collect, graphs, kernels, clusters, report; skips what is done",
          "mechgraph run --sae.name my-dictionary --corpus.path texts/ --out runs/first", make_command<RunCommand>};
}

}  // namespace mechgraph
