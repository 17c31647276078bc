#include <fmt/ranges.h>

#include "base/progress.hpp"
#include "circuits/studies/studies.hpp"
#include "commands/commands.hpp"
#include "effects/pipeline/features_study.hpp"
#include "report/circuits/circuits_report.hpp"

namespace mechgraph {
namespace {

std::vector<CircuitStudy> all_studies() {
  std::vector<CircuitStudy> studies = studies_of_edges();
  studies.push_back(features_study());
  return studies;
}

class CircuitStudyCommand : public Command {
 public:
  Options options() override {
    return join({destination_options(out_),
                 {flag_option("dry-run", dry_run_, "only check the inputs and tell the cost"),
                  integer_option("sweep.shares", shares_, 1, 1 << 20, "none", "deal the searches out to so many jobs"),
                  integer_option("sweep.share", share_, 0, 1 << 20, "and run only this job's, without the tables")},
                 settings_.options()});
  }

  Result run(const Job& job) override {
    job.comm.agree([&] {
      if (share_ >= shares_.value_or(1)) bad_input("sweep.share ({}) must be below sweep.shares", share_);
    });
    PreparedStudy study(job.comm, all_studies(), job.operands.front(), settings_, out_);
    if (dry_run_) return {.json = study.description(), .document = Document().text(study.cost().description())};
    note("cost: " + study.cost().description());
    const Device device = job.use_device(settings_.compute);
    if (shares_) {
      study.run_share(device, share_, *shares_);
      return {.json = {{"share", share_}},
              .document = Document().text(fmt::format("done: share {} of {}", share_, *shares_))};
    }
    Output out(job.comm, out_, circuit_studies_format);
    const Json result = study.run(out, device);
    job.comm.on_root([&] { note("report: " + write_circuit_studies_report({out_.folder}, out.files()).string()); });
    return {.json = result, .document = study.document(result)};
  }

  bool resumes() const override { return true; }

  /// An array of the searches, and then the whole, which finds them done.
  Submission plan(const Job& job, const Site& site, const BatchJob& whole) override {
    const PreparedStudy study(job.comm, all_studies(), job.operands.front(), settings_, out_);
    note("cost: " + study.cost().description());
    Submission submission{out_, study.cost().runs * bytes_per_circuit, {whole}, study.input_files()};
    if (study.groups() < 2 || shares_) return submission;
    BatchJob searches{"searches", whole.arguments, true, std::min(study.groups(), site.max_array_size)};
    searches.arguments.insert(searches.arguments.end(), {"--sweep.shares", std::to_string(searches.array_size)});
    submission.jobs.insert(submission.jobs.begin(), searches);
    return submission;
  }

 private:
  Destination out_;
  CircuitStudySettings settings_;
  bool dry_run_ = false;
  std::optional<Index> shares_;
  Index share_ = 0;
};

}  // namespace

CommandInfo circuit_study_info() {
  const std::vector<std::string> names = column(all_studies(), &CircuitStudy::name);
  return {"circuit study",
          "NAME",
          fmt::to_string(fmt::join(names, ", ")),
          "mechgraph circuit study uniqueness --task mine.csv --study.size small --out runs/mine",
          make_command<CircuitStudyCommand>,
          names};
}

}  // namespace mechgraph
