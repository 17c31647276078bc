#include "features/descriptions/describe.hpp"

#include "commands/commands.hpp"
#include "features/pipeline/results.hpp"
#include "members.hpp"
#include "report/features/run_report.hpp"

namespace mechgraph {
namespace {

class DescribeCommand : public Command {
 public:
  Options options() override {
    return join({settings_.options(), {flag_option("force", force_, "replace files of yours that are in the way")}});
  }

  Result run(const Job& job) override {
    const Path folder = job.operands.front();
    const std::vector<std::string> names = job.comm.agreed([&] { return checked_names(folder); });
    Result result;
    for (const std::string& name : names) {
      Output out(job.comm, {member_folder(folder, name), force_}, run_format,
                 settings_.dry_run ? Locking::none : Locking::at_once);
      const DescribeResult described = describe_run(out, settings_, !name.empty());
      Result member{
          .json = described, .exit_code = described.has_only_failed ? 1 : 0, .document = document_of(described)};
      if (!settings_.dry_run) {
        take_up_names(out);
        member.add_report(write_run_report(out, out.folder()));
      }
      add_member(result, name, std::move(member));
    }
    return result;
  }

  bool resumes() const override { return true; }

 private:
  /// All members are opened before anything is paid for.
  std::vector<std::string> checked_names(const Path& folder) const {
    settings_.check();
    std::vector<std::string> names = run_names(folder);
    if (names.front().empty()) return names;
    std::erase_if(names, [&](const std::string& name) {
      return settings_.chosen_features(RunReader(folder / name), true).empty();
    });
    if (names.empty()) bad_input("no run of the set {} has such a feature", folder.string());
    return names;
  }

  DescribeSettings settings_;
  bool force_ = false;
};

}  // namespace

CommandInfo describe_info() {
  return {"describe", "RUN", "have a language model describe features, and test it",
          "mechgraph describe runs/first --server http://localhost:8000/v1 --llm NAME --count 50",
          make_command<DescribeCommand>};
}

}  // namespace mechgraph
