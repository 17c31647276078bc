#include "commands/commands.hpp"
#include "effects/pipeline/task_patching.hpp"
#include "report/circuits/circuits_report.hpp"

namespace mechgraph {
namespace {

class PatchCommand : public ModelCommand {
 public:
  Options options() override { return join({destination_options(out_), settings_.options()}); }

  Result run(const Job& job) override {
    Output out(job.comm, out_, patching_format);
    const PatchingResult maps = TaskPatching(job.comm, job.use_device(settings_.compute), settings_).run(out);
    Result result{.json = maps, .document = patching_document(maps)};
    job.comm.on_root([&] { result.add_report(write_patching_report({out_.folder}, out.files())); });
    return result;
  }

  bool resumes() const override { return true; }
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    const Machine machine = platform.for_models.machine(settings_.compute);
    const TaskPatching patching(job.comm, machine.device, settings_);
    Output(job.comm, out_, patching_format, Locking::none).start(patching.plan());
    return {{out_, {whole}, patching.plan().texts}, patching.cost(machine)};
  }

 private:
  Destination out_;
  PatchingSettings settings_;
};

}  // namespace

CommandInfo circuit_patch_info() {
  return {"circuit patch", "", "map which layers, tokens and heads carry a task",
          "mechgraph circuit patch --task ioi --out runs/ioi-map", make_command<PatchCommand>};
}

}  // namespace mechgraph
