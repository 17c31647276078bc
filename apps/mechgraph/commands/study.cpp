#include <fmt/ranges.h>

#include "base/progress.hpp"
#include "commands/commands.hpp"
#include "features/studies/studies.hpp"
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
    Output out(job.comm, {job.operands.front(), force_}, run_format);
    StudyResults results = run_studies(out, {job.operands.begin() + 1, job.operands.end()}, settings_,
                                       [&] { return job.use_device(compute_); });
    note("report: " + write_run_report(out, out.folder()).string());
    return {std::move(results.json), std::move(results.tables)};
  }

  bool resumes() const override { return true; }
  Submission plan(const Job& job, const Site& /*site*/, const BatchJob& whole) override {
    check_studies(job.operands.front(), {job.operands.begin() + 1, job.operands.end()});
    return {{job.operands.front(), force_},
            0,
            {{whole.name, whole.arguments, false}},
            {RunFolder{job.operands.front()}.graphs()}};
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
          fmt::format("evaluate a run: all, or {}", fmt::join(study_names(), ", ")),
          "mechgraph study runs/first all",
          make_command<StudyCommand>,
          words};
}

}  // namespace mechgraph
