#include "live/steering/steer.hpp"

#include "base/shown_path.hpp"
#include "commands/commands.hpp"

namespace mechgraph {
namespace {

class SteerCommand : public ModelCommand {
 public:
  Options options() override {
    return join({{path_option("file", file_.path,
                              "prompts in place of PROMPT: one on each line, or in each row of a data file"),
                  file_.text_field_option()},
                 settings_.options(),
                 {path_option("out", out_.folder, "a folder to keep the continuations in, so that the job can resume"),
                  force_option(out_)},
                 hidden_options(out_),
                 live_.options()});
  }

  Result run(const Job& job) override {
    job.use_threads(live_.compute);
    Device device;
    LiveModel model =
        job.comm.agreed([&] { return LiveModel(job.operands[0], live_, [&](Precision) { return device; }); });
    SteeringJob steering = job.comm.root_first([&] { return SteeringJob(model, source_of(job), settings_); });
    device = job.use_device(live_.at(steering.precision()));
    // Without a folder nothing is saved, so a signal may end the job at once.
    if (!out_.folder.empty()) catch_stop_signals();
    Output out(job.comm, out_, steering_format);
    const SteeringResult result = steering.run(job.comm, out_.folder.empty() ? nullptr : &out);
    if (!job.comm.is_root()) return {};
    Document document = steering_document(result, settings_.tries_strengths());
    return {
        .json = result,
        .document = document.text(describe_empty_rows(result.empty_rows)).facts({{"folder", shown_path(out_.folder)}})};
  }

  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    LiveModel model(job.operands[0], live_, {});
    SteeringJob steering(model, source_of(job), settings_);
    const Machine machine = platform.for_models.machine(live_.at(steering.precision()));
    if (out_.folder.empty()) return {{{"."}, {whole}}, steering.cost(machine, nullptr)};
    Output preview(job.comm, out_, steering_format, Locking::none);
    return {{out_, {whole}, steering.plan().texts}, steering.cost(machine, &preview)};
  }

 private:
  PromptSource source_of(const Job& job) const {
    if (file_.path.empty() == (job.operands.size() == 1)) bad_input("mechgraph steer needs either a PROMPT or --file");
    return {.typed = {job.operands.begin() + 1, job.operands.end()}, .file = file_};
  }

  PromptFile file_;
  SteerSettings settings_;
  Destination out_;
  LiveSettings live_;
};

}  // namespace

CommandInfo steer_info() {
  return {"steer", "RUN [PROMPT]", "continue a prompt with a feature turned up or down",
          R"(mechgraph steer runs/first "The weather today is" --feature 1234)", make_command<SteerCommand>};
}

}  // namespace mechgraph
