#include "commands/commands.hpp"
#include "effects/pipeline/task_features.hpp"
#include "report/attribution/attribution_report.hpp"

namespace mechgraph {
namespace {

class TaskFeaturesCommand : public ModelCommand {
 public:
  Options options() override {
    return join({destination_options(out_),
                 {integer_option("top", top_, 1, 100, "features and families to print")},
                 settings_.options()});
  }

  Result run(const Job& job) override {
    Output out(job.comm, out_, effects_format);
    const EffectsResult effects = TaskFeatures(job.comm, job.use_device(settings_.compute), settings_).run(out);
    Result result{.json = effects, .document = effects_document(effects, {top_})};
    job.comm.on_root([&] { result.add_report(write_effects_report({out_.folder}, out.files())); });
    return result;
  }

  bool resumes() const override { return true; }
  std::vector<UsedModel> models(const HubSettings& hub) override {
    return {UsedModel::whole(model_of_choice(settings_.dictionaries, settings_.model, hub))};
  }
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    const Machine machine = platform.for_models.machine(settings_.compute);
    TaskFeatures features(job.comm, machine.device, settings_);
    Output preview(job.comm, out_, effects_format, Locking::none);
    return {{out_, {whole}, features.plan().texts}, features.cost(preview, machine)};
  }

 private:
  Destination out_;
  TaskFeatureSettings settings_;
  Index top_ = 10;
};

}  // namespace

CommandInfo circuit_features_info() {
  return {"circuit features", "", "find the features that a task uses",
          "mechgraph circuit features --task ana --sae.name dictionaries --run runs/layers --out runs/ana-features",
          make_command<TaskFeaturesCommand>};
}

}  // namespace mechgraph
