#include "features/queries/compare.hpp"

#include "commands/commands.hpp"
#include "features/queries/layers.hpp"
#include "io/set_file.hpp"
#include "members.hpp"
#include "report/features/set_report.hpp"

namespace mechgraph {
namespace {

struct SetComparison : Lineage {
  /// The set's, unless the tables went elsewhere.
  std::optional<std::string> report;
};
MECHGRAPH_JSON_DERIVED(SetComparison, Lineage, report)

class CompareCommand : public Command {
 public:
  Options options() override {
    return join({{path_option("out", out_.folder,
                              "for two runs the CSV file to write, beside one for the families; for a set a folder, by "
                              "default its comparisons/"),
                  force_option(out_)},
                 hidden_options(out_),
                 settings_.options()});
  }

  Result run(const Job& job) override { return job.operands.size() == 1 ? compare_set(job) : compare_two(job); }

 private:
  Result compare_set(const Job& job) const {
    const Path set = job.operands[0];
    const bool is_at_home = out_.folder.empty() || is_same_folder(out_.folder, set) ||
                            is_same_folder(out_.folder, RunFolder{set}.comparisons());
    Output out(job.comm, is_at_home ? out_.at(set) : out_, is_at_home ? run_set_format : "");
    SetComparison comparison{compare_layers(out, set, settings_)};
    if (is_at_home) job.comm.on_root([&] { comparison.report = write_set_report(set, out.files()); });
    return {.json = comparison,
            .document = describe_lineage(comparison)
                            .facts({{"tables", is_at_home ? RunFolder{set}.comparisons() : out_.folder},
                                    {"report", comparison.report.value_or("")}})};
  }

  Result compare_two(const Job& job) const {
    if (out_.folder.empty()) throw AgreedError("mechgraph compare needs --out for two runs: the CSV file to write");
    const RunComparison comparison = compare_runs(job.comm, job.operands[0], job.operands[1], settings_, out_);
    return {.json = comparison, .document = document_of(comparison)};
  }

  Destination out_;
  CompareSettings settings_;
};

}  // namespace

CommandInfo compare_info() {
  return {"compare", "RUN_A [RUN_B]", "match the features of two runs, or of two layers",
          "mechgraph compare runs/layer-6 runs/layer-7 --out matches.csv", make_command<CompareCommand>};
}

}  // namespace mechgraph
