#include "attribution/pipeline/task_features.hpp"
#include "attribution/results/effect_tables.hpp"
#include "circuits/pipeline/experiment.hpp"
#include "commands/commands.hpp"
#include "report/attribution/attribution_report.hpp"

namespace mechgraph {
namespace {

class TaskFeaturesCommand : public Command {
 public:
  Options options() override {
    return join({destination_options(out_),
                 {integer_option("top", top_, 1, 100, "features and families to print")},
                 settings_.options()});
  }

  Result run(const Job& job) override {
    Output out(job.comm, out_, effects_format);
    Result result{TaskFeatures(job.comm, job.use_device(settings_.compute), settings_).run(out)};
    job.comm.on_root([&] {
      const Path report = write_effects_report({out_.folder}, out.files());
      result.text =
          fmt::format("{}{}report: {}\n", tables(result.json), describe_setting(result.json), report.string());
      result.json["report"] = report;
    });
    return result;
  }

  bool resumes() const override { return true; }
  Submission plan(const Job& job, const Site& /*site*/, const BatchJob& whole) override {
    const TaskFeatures features(job.comm, {}, settings_);
    Output preview(job.comm, out_, effects_format, Locking::none);
    features.open(preview);
    return {out_, static_cast<double>(features.estimated_bytes()), {whole}, features.input_files()};
  }

 private:
  std::string tables(const Json& summary) const {
    std::string text = format_table(feature_table(summary["features"], top_)) + "\n";
    if (!summary["families"].empty()) text += format_table(family_table(summary["families"], top_)) + "\n";
    if (!summary["ablated"].empty()) text += format_table(ablated_table(summary["ablated"])) + "\n";
    if (summary.contains("curve"))
      text += fmt::format("{}{}\n\n", format_table(curve_table(summary["curve"])), describe_curve(summary["curve"]));
    return text + effects_caveat(summary) +
           fmt::format("effects on a logit difference of {}, over {} prompts\n", figure(summary["logit_difference"], 2),
                       summary["items"].dump());
  }

  Destination out_;
  TaskFeatureSettings settings_;
  Index top_ = 10;
};

}  // namespace

CommandInfo circuit_features_info() {
  return {"circuit features", "", "find the features that a task uses, and measure what ablating them does",
          "mechgraph circuit features --task ana --sae.name dictionaries --run runs/layers --out runs/ana-features",
          make_command<TaskFeaturesCommand>};
}

}  // namespace mechgraph
