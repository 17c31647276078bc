#include "commands/commands.hpp"
#include "live/lens/lens_job.hpp"
#include "members.hpp"
#include "report/features/run_report.hpp"

namespace mechgraph {
namespace {

class LensCommand : public ModelCommand {
 public:
  Options options() override { return join({settings_.options(), {force_option(out_)}, live_.options()}); }

  Result run(const Job& job) override {
    job.use_threads(live_.compute);
    Device device;
    LiveModel model =
        job.comm.agreed([&] { return LiveModel(job.operands[0], live_, [&](Precision) { return device; }); });
    LensJob lens(job.comm, model, settings_, out_.force, Locking::at_once);
    device = job.use_device(live_.at(lens.precision()));
    Result all;
    lens.run([&](Index place, Output& out, const LensTrial& trial) {
      Result member{.json = trial, .document = lens_document(trial)};
      member.add_report(write_run_report(out, out.folder()));
      add_member(all, model.runs()[place].name(), std::move(member));
    });
    return all;
  }

  bool resumes() const override { return true; }
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    LiveModel model(job.operands[0], live_, {});
    LensJob lens(job.comm, model, settings_, out_.force, Locking::none);
    return {{out_.at(job.operands[0]), {whole}, {model.runs().front().reader().folder.graphs()}},
            lens.cost(platform.for_models.machine(live_.at(lens.precision())))};
  }

 private:
  LensSettings settings_;
  Destination out_;
  LiveSettings live_;
};

}  // namespace

CommandInfo lens_info() {
  return {"lens", "RUN", "work out better which tokens each feature promotes", "mechgraph lens runs/first",
          make_command<LensCommand>};
}

}  // namespace mechgraph
