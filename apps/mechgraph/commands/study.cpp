#include "base/progress.hpp"
#include "base/shown_path.hpp"
#include "commands/commands.hpp"
#include "features/studies/studies.hpp"
#include "members.hpp"
#include "report/features/run_report.hpp"

namespace mechgraph {
namespace {

class StudyCommand : public Command {
 public:
  Options options() override {
    Options compute = compute_.options();
    // The Python corpus is collected at the run's.
    std::erase_if(compute, [](const Option& option) { return option.name == "precision"; });
    return join({settings_.options(),
                 {flag_option("force", force_,
                              "compute again what is already done, and replace files of yours that are in the way")},
                 compute});
  }

  Result run(const Job& job) override {
    job.use_threads(compute_);
    const Path folder = job.operands.front();
    const auto device = [&](Precision precision) {
      compute_.precision = precision;
      return job.use_device(compute_);
    };
    Result result;
    for (const std::string& name : job.comm.agreed([&] { return run_names(folder); })) {
      Output out(job.comm, {member_folder(folder, name), force_}, run_format);
      StudyResults results = run_studies(out, {job.operands.begin() + 1, job.operands.end()}, settings_, device);
      note("report: " + shown_path(write_run_report(out, out.folder())));
      add_member(result, name, {.json = std::move(results.json), .document = std::move(results.document)});
    }
    return result;
  }

  bool resumes() const override { return true; }
  PlannedJob plan(const Job& job, const Platform& /*platform*/, const BatchJob& whole) override {
    const Path folder = job.operands.front();
    PlannedJob plan{{{folder, force_}, {{whole.name, whole.arguments, false}}}};
    for (const std::string& name : run_names(folder)) {
      check_studies(member_folder(folder, name), {job.operands.begin() + 1, job.operands.end()});
      plan.inputs.push_back(RunFolder{member_folder(folder, name)}.graphs());
    }
    return plan;
  }

 private:
  StudySettings settings_;
  bool force_ = false;
  ComputeSettings compute_;
};

}  // namespace

CommandInfo study_info() {
  std::vector<std::string> words = study_names();
  words.emplace_back("all");
  return {"study",
          "RUN NAME...",
          "test a run as the feature-graph paper does, and more",
          "mechgraph study runs/first all",
          make_command<StudyCommand>,
          words};
}

}  // namespace mechgraph
