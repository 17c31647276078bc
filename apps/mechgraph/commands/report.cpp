#include "circuits/pipeline/given_circuits.hpp"
#include "circuits/studies/studies.hpp"
#include "commands/commands.hpp"
#include "report/circuits_report.hpp"
#include "report/run_report.hpp"
#include "sweep/sweep.hpp"

namespace mechgraph {
namespace {

Path report_on_folder(const RunFolder& folder) {
  const std::string format = folder.summary_format();
  if (format == sweep_format) {
    bad_input("{} is a sweep: its table is sweep.csv, and each folder in points/ has a report", folder.root.string());
  }
  if (format == circuit_studies_format) {
    bad_input("{} holds studies: their tables are its .md files, and each folder in searches/ can have a report",
              folder.root.string());
  }
  return format == circuits_format ? write_circuits_report(folder) : write_run_report(folder);
}

class ReportCommand : public Command {
 public:
  Options options() override {
    return {path_option("out", out_, "for circuit files: the folder to write the page to")};
  }

  Result run(const Job& job) override {
    Path page;
    job.comm.on_root([&] {
      if (job.operands.size() == 1 && !std::filesystem::is_regular_file(job.operands.front())) {
        if (!out_.empty()) bad_input("a folder's report goes into that folder; --out is only for circuit files");
        page = report_on_folder({job.operands.front()});
        return;
      }
      const CircuitSet set = read_circuits({job.operands.begin(), job.operands.end()});
      if (out_.empty()) bad_input("a report on circuit files needs --out, the folder to write it to");
      page = out_ / "index.html";
      write_overlap_report(page, set.graph, set.circuits, set.overlap());
    });
    return {{{"report", page}}, page.string() + "\n"};
  }

 private:
  Path out_;
};

}  // namespace

CommandInfo report_info() {
  return {"report", "PATH...", "draw the report of a run, of a folder of circuits, or of circuit files",
          "mechgraph report runs/first", make_command<ReportCommand>};
}

}  // namespace mechgraph
