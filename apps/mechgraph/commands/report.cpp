#include "commands/commands.hpp"
#include "report/run_report.hpp"

namespace mechgraph {
namespace {

class ReportCommand : public Command {
 public:
  Options options() override { return {}; }

  Result run(const Job& job) override {
    Path page;
    job.comm.on_root([&] { page = write_run_report({job.operands.front()}); });
    return {{{"report", page}}, page.string() + "\n"};
  }
};

}  // namespace

CommandInfo report_info() {
  return {"report", "DIR", "draw the report of a finished run again", "mechgraph report runs/first",
          make_command<ReportCommand>};
}

}  // namespace mechgraph
