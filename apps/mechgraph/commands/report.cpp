#include "base/shown_path.hpp"
#include "commands/commands.hpp"
#include "features/pipeline/results.hpp"
#include "features/results/run_reader.hpp"
#include "io/set_file.hpp"
#include "members.hpp"
#include "report/attribution/attribution_report.hpp"
#include "report/circuits/circuits_report.hpp"
#include "report/features/run_report.hpp"
#include "report/features/set_report.hpp"
#include "report/findings/contrast_report.hpp"
#include "report/findings/evaluation_report.hpp"
#include "report/sweep/sweep_report.hpp"

namespace mechgraph {
namespace {

class ReportCommand : public Command {
 public:
  Options options() override {
    return join(
        {{path_option("out", out_.folder, "the folder to write the report to; by default report/ within the results"),
          force_option(out_)},
         settings_.options()});
  }

  Result run(const Job& job) override {
    const std::vector<Path> paths(job.operands.begin(), job.operands.end());
    const std::string format = job.comm.agreed([&] { return checked_format(paths); });
    const bool is_at_home = !format.empty() && (out_.folder.empty() || is_same_folder(out_.folder, paths.front()) ||
                                                is_same_folder(out_.folder, RunFolder{paths.front()}.report()));
    Output out(job.comm, is_at_home ? Destination{paths.front(), out_.force} : out_, is_at_home ? format : "");
    Path page;
    if (format == run_format) {
      if (is_at_home && settings_.explanations.is_given()) store(out, std::exchange(settings_.explanations, {}));
      if (is_at_home) take_up_names(out);
      page = write_run_report(out, paths.front(), settings_);
    } else if (format == run_set_format) {
      page = write_set(out, paths.front(), settings_);
    } else {
      out.open(format.empty() ? paths : std::vector{RunFolder{paths.front()}.summary()});
      job.comm.on_root(
          [&] { page = write_other(format, paths, out.files(), is_at_home ? RunFolder::report_folder : ""); });
    }
    return {{{"report", page}}, shown_path(page) + "\n"};
  }

 private:
  /// Empty for circuit files.
  std::string checked_format(const std::vector<Path>& paths) const {
    namespace fs = std::filesystem;
    const bool is_folder = paths.size() == 1 && !fs::is_regular_file(paths.front());
    std::string format = is_folder ? RunFolder{paths.front()}.summary_format() : "";
    if (is_folder && format_of_set(paths.front()) == run_set_format) format = run_set_format;
    if (!is_folder && out_.folder.empty())
      bad_input("a report on circuit files needs --out, the folder to write it to");
    const std::set<std::string> others{sweep_format,      circuit_studies_format, circuits_format,     effects_format,
                                       explained_format,  run_set_format,         attributions_format, contrast_format,
                                       evaluation_format, patching_format};
    if (is_folder && !others.contains(format)) return run_format;  // which says what such a folder lacks
    if (settings_.is_given())
      bad_input("--neuronpedia, --explanations and --comparison are only for a run of features");
    if (settings_.has_text && format != run_set_format) bad_input("--report.text is only for a run or a set of runs");
    return format;
  }

  /// Collective.
  static void store(Output& out, const ExplanationSettings& given) {
    const RunReader run = RunReader::open(out.folder(), out);
    out.comm().on_root([&] {
      const Explanations found = find_explanations(run.folder, run.summary, given);
      out.files().require_replaceable(RunFolder{}.features());
      out.files().write_exactly(RunFolder{}.explanations(), format_json(found));
    });
  }

  /// Collective. The members' reports, and then the page that leads to them.
  static Path write_set(Output& out, const Path& set, const RunReportSettings& settings) {
    const Communicator& comm = out.comm();
    const std::vector<std::string> names = comm.agreed([&] { return run_names(set); });
    comm.on_root([&] {
      for (const std::string& name : names) const RunReader finished(set / name);
    });
    out.open({RunFolder{set / names.front()}.graphs()});
    for (const std::string& name : names) {
      Output member(comm, {out.folder() / name, out.destination().force}, out.folder() == set ? run_format : "");
      if (out.folder() == set) take_up_names(member);
      write_run_report(member, set / name, settings);
    }
    Path page;
    comm.on_root([&] { page = write_set_report(set, out.files()); });
    return page;
  }

  static Path write_other(const std::string& format, const std::vector<Path>& paths, OwnFiles& out, const Path& place) {
    if (format == sweep_format) return write_sweep_report({paths.front()}, out, place);
    if (format == circuit_studies_format) return write_circuit_studies_report({paths.front()}, out, place);
    if (format == circuits_format) return write_circuits_report({paths.front()}, out, place);
    if (format == patching_format) return write_patching_report({paths.front()}, out, place);
    if (format == effects_format) return write_effects_report({paths.front()}, out, place);
    if (format == explained_format) return write_explained_report({paths.front()}, out, place);
    if (format == attributions_format) return write_graphs_report({paths.front()}, out, place);
    if (format == contrast_format) return write_contrast_report({paths.front()}, out, place);
    if (format == evaluation_format) return write_evaluation_report({paths.front()}, out, place);
    return write_circuit_files_report(paths, out);
  }

  Destination out_;
  RunReportSettings settings_;
};

}  // namespace

CommandInfo report_info() {
  return {"report", "PATH...", "draw the pages of any folder of results",
          "mechgraph report runs/first --explanations export/", make_command<ReportCommand>};
}

}  // namespace mechgraph
