#include "features/contrast/contrast.hpp"

#include "base/shown_path.hpp"
#include "commands/commands.hpp"
#include "members.hpp"
#include "report/findings/contrast_report.hpp"

namespace mechgraph {
namespace {

class ContrastCommand : public Command {
 public:
  Options options() override {
    return join({settings_.options(),
                 {path_option("out", out_.folder, "a folder for the whole tables and a report"), force_option(out_)},
                 hidden_options(out_)});
  }

  Result run(const Job& job) override {
    Result all;
    for (const std::string& name : job.comm.agreed([&] { return shared_names(job.operands); })) {
      std::vector<Path> runs;
      runs.reserve(job.operands.size());
      for (const std::string& folder : job.operands) runs.push_back(member_folder(folder, name));
      Output out(job.comm, out_.folder.empty() ? out_ : out_.at(member_folder(out_.folder, name)), contrast_format);
      const Contrast contrast = contrast_runs(out, runs, settings_);
      Result result{.json = contrast, .document = document_of(contrast)};
      if (!out.folder().empty()) {
        job.comm.on_root([&] {
          result.document.facts({{"table", shown_path(out.folder() / contrast_file)}});
          result.add_report(write_contrast_report({out.folder()}, out.files(), ResultFolder::report_folder));
        });
      }
      add_member(all, name, std::move(result));
    }
    return all;
  }

 private:
  static std::vector<std::string> shared_names(const std::vector<std::string>& folders) {
    std::vector<std::string> names = run_names(folders.front());
    if (!std::ranges::is_permutation(names, run_names(folders.back())))
      bad_input("{} and {} must be two runs, or two sets with the same members", folders.front(), folders.back());
    return names;
  }

  ContrastSettings settings_;
  Destination out_;
};

}  // namespace

CommandInfo contrast_info() {
  return {"contrast", "RUN [OTHER_RUN]", "find what tells two sets of texts, or two models, apart",
          "mechgraph contrast runs/mine --label source=forum --against source=news --out runs/difference",
          make_command<ContrastCommand>};
}

}  // namespace mechgraph
