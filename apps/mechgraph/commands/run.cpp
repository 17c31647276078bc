#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "features/pipeline/run_set.hpp"
#include "members.hpp"
#include "report/features/run_report.hpp"
#include "report/features/set_report.hpp"

namespace mechgraph {
namespace {

std::string describe_run(const Json& summary, const std::vector<std::string>& kernels) {
  std::string text =
      describe_activations(summary) +
      fmt::format("{:<12}{} of {}\n", "features", with_commas(summary["features"]), with_commas(summary["d_sae"]));
  for (const std::string& kernel : main_kernel_first(kernels)) {
    const Json& map = summary["maps"][kernel];
    text += fmt::format("{:<11} purity {} (floor {}), {} clusters, {} families\n", kernel, figure(map["purity"], 3),
                        figure(map["floor"], 3), map["clusters"].size(), with_commas(map["families"]));
  }
  text += fmt::format("the largest families of {}, with size and stability:\n", main_kernel(kernels));
  for (const Json& family : summary.value("largest_families", Json::array())) {
    text += fmt::format("{:>4}{:>7}  {}  {}\n", family["family"].dump(), with_commas(family["size"]),
                        figure(family["stability"], 2), family["name"].get<std::string>());
  }
  return text;
}

class RunCommand : public Command {
 public:
  Options options() override { return join({destination_options(out_), request_.options()}); }

  Result run(const Job& job) override {
    const RunSettings& common = request_.common;
    ComputeSettings compute = common.compute;
    // Finished activations need no GPU.
    if (!common.activations.empty()) compute.device = "cpu";
    const Device device = job.use_device(compute);
    RunSet runs(job.comm, out_, request_);
    SetOutput& output = runs.output();
    std::vector<Json> summaries = runs.run(RunDepth::maps, device);
    for (Index i = 0; i < std::ssize(summaries); ++i)
      summaries[i]["report"] = write_run_report(output.member(i), output.member(i).folder());
    Result result;
    job.comm.on_root([&] {
      result.json = output.result(summaries);
      if (output.is_set()) result.json["report"] = write_set_report(out_.folder, output.whole().files());
      result.text =
          output.is_set() ? describe_members(result.json["members"]) : describe_run(result.json, common.kernel.types);
      result.text += fmt::format("{:<12}{}\n", "report", result.json["report"].get<std::string>());
    });
    return result;
  }

  bool resumes() const override { return true; }
  Submission plan(const Job& job, const Site& /*site*/, const BatchJob& whole) override {
    RunSet runs(job.comm, out_, request_, Locking::none);
    return {out_,
            runs.check(RunDepth::maps),
            {{whole.name, whole.arguments, request_.common.activations.empty()}},
            runs.input_files()};
  }

 private:
  Destination out_;
  RunRequest request_;
};

}  // namespace

CommandInfo run_info() {
  return {"run", "", "map a dictionary: collect, graphs, kernels, clusters, report; skips what is done",
          "mechgraph run --sae.name my-dictionary --corpus.path texts/ --out runs/first", make_command<RunCommand>};
}

}  // namespace mechgraph
