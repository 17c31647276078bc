#include "base/strings.hpp"
#include "call.hpp"
#include "commands/commands.hpp"
#include "submitting.hpp"

namespace mechgraph {
namespace {

class SubmitCommand : public Command {
 public:
  Options options() override {
    return {required(path_option("site", site_, "the cluster: an edited copy of slurm/site.ini")),
            flag_option("dry-run", settings_.dry_run, "check and fetch the inputs, and print the sbatch commands"),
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
      const Job inner{Communicator::self(), job.session, call.operands};
      Submission plan = call.command->plan(inner, site, {replace_all(call.name, " ", "-"), arguments});
      for (BatchJob& each : plan.jobs) each.resumes = call.command->resumes();
      result = send(site, plan, settings_);
    });
    return result;
  }

 private:
  Path site_;
  SendSettings settings_;
};

}  // namespace

CommandInfo submit_info() {
  return {"submit", "COMMAND...", "send any command, given after --, to Slurm; a sweep goes as an array",
          "mechgraph submit --site site.ini -- run --config configs/paper.ini --out runs/paper",
          make_command<SubmitCommand>};
}

}  // namespace mechgraph
