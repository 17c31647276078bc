#include "circuits/pipeline/discover.hpp"
#include "commands/commands.hpp"
#include "report/circuits_report.hpp"
#include "report/run_report.hpp"
#include "sweep/sweep.hpp"

namespace mechgraph {
namespace {

class ReportCommand : public Command {
 public:
  Options options() override { return {}; }

  Result run(const Job& job) override {
    Path page;
    job.comm.on_root([&] {
      const RunFolder folder{job.operands.front()};
      if (folder.summary_format() == sweep_format) {
        bad_input("{} is a sweep: its table is sweep.csv, and each folder in points/ has a report",
                  folder.root.string());
      }
      page = folder.summary_format() == circuits_format ? write_circuits_report(folder) : write_run_report(folder);
    });
    return {{{"report", page}}, page.string() + "\n"};
  }
};

}  // namespace

CommandInfo report_info() {
  return {"report", "DIR", "draw the report of a run or of a folder of circuits again", "mechgraph report runs/first",
          make_command<ReportCommand>};
}

}  // namespace mechgraph
