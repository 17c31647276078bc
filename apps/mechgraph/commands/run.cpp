#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "features/pipeline/run_set.hpp"
#include "members.hpp"
#include "report/features/run_report.hpp"
#include "report/features/set_report.hpp"

namespace mechgraph {
namespace {

/// With --device cpu in place of any other.
std::vector<std::string> on_the_cpu(const std::vector<std::string>& arguments) {
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string name = canonical_name(arguments[i].substr(0, arguments[i].find('=')));
    if (name != "--device") {
      kept.push_back(arguments[i]);
    } else if (arguments[i].find('=') == std::string::npos) {
      ++i;
    }
  }
  kept.insert(kept.end(), {"--device", "cpu"});
  return kept;
}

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
      if (!output.is_set() && !request_.common.corpus.synthetic.empty())
        result.document.append(purity_document(summaries.front()));
      result.add_report(output.is_set() ? write_set_report(out_.folder, output.whole().files()) : reports.front());
    });
    return result;
  }

  bool resumes() const override { return true; }
  std::vector<UsedModel> models(const HubSettings& hub) override { return request_.models(hub); }
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    RunSet runs(job.comm, out_, request_, Locking::none);
    const bool collects = request_.common.activations.empty();
    const Machine machine = (collects ? platform.for_models : platform.for_analysis).machine(compute());
    if (platform.for_models.is_here || !machine.has_gpu())
      return {{out_, {{whole.name, whole.arguments, collects}}, runs.input_files()},
              runs.cost(RunDepth::maps, machine, machine)};
    // A cluster's GPUs are given back after the collection. The second job finds that done.
    BatchJob collection{"collect", whole.arguments};
    collection.arguments.front() = "collect";
    ComputeSettings on_cpu = compute();
    on_cpu.device = "cpu";
    return {{out_, {collection, {whole.name, on_the_cpu(whole.arguments), false}}, runs.input_files()},
            runs.cost(RunDepth::maps, machine, platform.for_analysis.machine(on_cpu))};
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
  return {"run", "", "say what each feature means, and map them all",
          "mechgraph run --sae.name my-dictionary --corpus.path texts/ --out runs/first", make_command<RunCommand>};
}

}  // namespace mechgraph
