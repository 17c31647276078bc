#include "features/pipeline/run.hpp"

#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "features/pipeline/cost.hpp"
#include "report/features/run_report.hpp"

namespace mechgraph {
namespace {

class RunCommand : public Command {
 public:
  Options options() override { return join({destination_options(out_), settings_.options()}); }

  Result run(const Job& job) override {
    // Finished activations need no device.
    job.use_threads(settings_.compute);
    const Device device = settings_.activations.empty() ? job.use_device(settings_.compute) : Device{};
    Output out(job.comm, out_, run_format);
    Result result{full_run(out, device, settings_)};
    const Path report = write_run_report(out, out_.folder);
    job.comm.on_root([&] {
      Json& summary = result.json;
      summary["report"] = report;
      result.text =
          describe_activations(summary) +
          fmt::format("{:<12}{} of {}\n", "features", with_commas(summary["features"]), with_commas(summary["d_sae"]));
      for (const std::string& kernel : main_kernel_first(settings_.kernel.types)) {
        Json& map = summary["maps"][kernel];
        result.text +=
            fmt::format("{:<11} purity {} (floor {}), {} clusters, {} families\n", kernel, figure(map["purity"], 3),
                        figure(map["floor"], 3), map["clusters"].size(), with_commas(map["families"]));
      }
      result.text +=
          fmt::format("the largest families of {}, with size and stability:\n", main_kernel(settings_.kernel.types));
      for (const Json& family : summary["largest_families"]) {
        result.text += fmt::format("{:>4}{:>7}  {}  {}\n", family["family"].dump(), with_commas(family["size"]),
                                   figure(family["stability"], 2), family["name"].get<std::string>());
      }
      result.text += fmt::format("{:<12}{}\n", "report", report.string());
    });
    return result;
  }

  bool resumes() const override { return true; }
  Submission plan(const Job& job, const Site& /*site*/, const BatchJob& whole) override {
    const RunCost cost = check_run(job.comm, settings_, out_);
    return {out_,
            cost.activation_bytes + cost.analysis_bytes(settings_),
            {{whole.name, whole.arguments, settings_.activations.empty()}},
            settings_.input_files()};
  }

 private:
  Destination out_;
  RunSettings settings_;
};

}  // namespace

CommandInfo run_info() {
  return {"run", "", "map a dictionary: collect, graphs, kernels, clusters, report; skips what is done",
          "mechgraph run --sae.name my-dictionary --corpus.path texts/ --out runs/first", make_command<RunCommand>};
}

}  // namespace mechgraph
