#include "base/progress.hpp"
#include "base/shown_path.hpp"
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

class CircuitStudyCommand : public ModelCommand {
 public:
  Options options() override {
    return join(
        {destination_options(out_),
         {integer_option("sweep.shares", shares_, 1, 1 << 20, "none", "deal the searches out to this number of jobs"),
          integer_option("sweep.share", share_, 0, 1 << 20, "and run only this job's, without the tables")},
         settings_.options()});
  }

  Result run(const Job& job) override {
    PreparedStudy study = prepare(job);
    const Device device = job.use_device(settings_.compute);
    job.comm.agree([&] { note("cost: " + study.cost(job.hardware().machine(settings_.compute, device)).headline()); });
    if (shares_) {
      study.run_share(device, share_, *shares_);
      return {.json = {{"share", share_}},
              .document = Document().text(fmt::format("done: share {} of {}", share_, *shares_))};
    }
    Output out(job.comm, out_, circuit_studies_format);
    const Json result = study.run(out, device);
    job.comm.on_root([&] { note("report: " + shown_path(write_circuit_studies_report({out_.folder}, out.files()))); });
    return {.json = result, .document = study.document(result)};
  }

  bool resumes() const override { return true; }

  /// An array of the searches, and then the whole, which finds them done.
  PlannedJob plan(const Job& job, const Platform& platform, const BatchJob& whole) override {
    const PreparedStudy study = prepare(job);
    PlannedJob planned{{out_, {whole}, study.input_files()},
                       study.cost(platform.for_models.machine(settings_.compute)),
                       study.description()};
    if (study.groups() < 2 || shares_) return planned;
    BatchJob searches{"searches", whole.arguments, true, std::min(study.groups(), platform.max_array_size)};
    searches.arguments.insert(searches.arguments.end(), {"--sweep.shares", std::to_string(searches.array_size)});
    planned.jobs.insert(planned.jobs.begin(), searches);
    return planned;
  }

 private:
  PreparedStudy prepare(const Job& job) const {
    job.comm.agree([&] {
      if (share_ >= shares_.value_or(1)) bad_input("sweep.share ({}) must be below sweep.shares", share_);
    });
    return {job.comm, all_studies(), job.operands.front(), settings_, out_};
  }

  Destination out_;
  CircuitStudySettings settings_;
  std::optional<Index> shares_;
  Index share_ = 0;
};

}  // namespace

CommandInfo circuit_study_info() {
  const std::vector<std::string> names = column(all_studies(), &CircuitStudy::name);
  return {"circuit study",
          "NAME",
          "run an experiment of the circuit paper, or one of ours",
          "mechgraph circuit study uniqueness --task mine.csv --out runs/mine",
          make_command<CircuitStudyCommand>,
          names};
}

}  // namespace mechgraph
