#include "call.hpp"
#include "commands/commands.hpp"
#include "submitting.hpp"

namespace mechgraph {
namespace {

class SubmitCommand : public Command {
 public:
  Options options() override {
    return {required(path_option("site", site_, "the cluster: an edited copy of slurm/site.ini")),
            flag_option("dry-run", settings_.dry_run,
                        "check and fetch the inputs, and print the cost and the sbatch commands"),
            flag_option("check-space", settings_.check_space, "refuse if the results would not fit on the disk")};
  }

  Result run(const Job& job) override {
    Result result;
    job.comm.on_root([&] {
      const Site site = Site::read(site_);
      std::vector<std::string> arguments = job.operands;
      // As when a whole command line is pasted.
      if (Path(arguments.front()).filename() == "mechgraph") arguments.erase(arguments.begin());
      const Call call(arguments);
      if (call.name == "submit") bad_input("submit cannot submit itself");
      const PlannedJob planned = plan_call(call, job, platform_of(site));
      result = call.dry_run.is_on ? describe_plan(planned) : send(site, planned, settings_);
    });
    return result;
  }

 private:
  Path site_;
  SendSettings settings_;
};

}  // namespace

CommandInfo submit_info() {
  return {"submit", "COMMAND...", "send any command, given after --, to Slurm",
          "mechgraph submit --site site.ini -- run --config configs/paper.ini --out runs/paper",
          make_command<SubmitCommand>};
}

}  // namespace mechgraph
