#include "sweep/report.hpp"
#include "circuits/studies/studies.hpp"
#include "commands/commands.hpp"
#include "features/pipeline/summary.hpp"
#include "report/circuits/circuits_report.hpp"
#include "report/features/run_report.hpp"
#include "sweep/sweep.hpp"

namespace mechgraph {
namespace {

class ReportCommand : public Command {
 public:
  Options options() override {
    return join({{path_option("out", out_, "for circuit files: the folder to write the report to")},
                 settings_.options(),
                 {compute_.threads_option()}});
  }

  Result run(const Job& job) override {
    job.use_threads(compute_);
    const std::vector<Path> paths(job.operands.begin(), job.operands.end());
    const std::string format = job.comm.agreed([&] { return checked_format(paths); });
    Path page;
    if (format == run_format) {
      page = write_run_report(job.comm, paths.front(), settings_);
    } else {
      job.comm.on_root([&] { page = write_other(format, paths); });
    }
    return {{{"report", page}}, page.string() + "\n"};
  }

 private:
  /// Empty for circuit files.
  std::string checked_format(const std::vector<Path>& paths) const {
    namespace fs = std::filesystem;
    const bool is_folder = paths.size() == 1 && !fs::is_regular_file(paths.front());
    std::string format = is_folder ? RunFolder{paths.front()}.summary_format() : "";
    if (is_folder && !out_.empty())
      bad_input("a folder's report goes into that folder; --out is only for circuit files");
    if (!is_folder && out_.empty()) bad_input("a report on circuit files needs --out, the folder to write it to");
    if (!is_folder && fs::exists(out_ / "index.html") && !fs::exists(out_ / "assets/report.js"))
      bad_input("{} has an index.html that is no report of mechgraph's. Choose another --out", out_.string());
    if (is_folder && format != sweep_format && format != circuit_studies_format && format != circuits_format)
      return run_format;  // which says what such a folder lacks
    if (settings_.is_given())
      bad_input("--neuronpedia, --explanations and --comparison are only for a run of features");
    return format;
  }

  Path write_other(const std::string& format, const std::vector<Path>& paths) const {
    if (format == sweep_format) return write_sweep_report({paths.front()});
    if (format == circuit_studies_format) return write_circuit_studies_report({paths.front()});
    if (format == circuits_format) return write_circuits_report({paths.front()});
    return write_circuit_files_report(paths, out_);
  }

  Path out_;
  RunReportSettings settings_;
  ComputeSettings compute_;
};

}  // namespace

CommandInfo report_info() {
  return {"report", "PATH...", "draw the report of a run, a sweep, a folder of circuits or studies, or circuit files",
          "mechgraph report runs/first --explanations export/", make_command<ReportCommand>};
}

}  // namespace mechgraph
