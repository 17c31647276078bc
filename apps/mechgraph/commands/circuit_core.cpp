#include "base/files.hpp"
#include "commands/commands.hpp"
#include "scoring_command.hpp"

namespace mechgraph {
namespace {

class CoreCommand : public ScoringCommand {
  Options own_options() override {
    return join({core_.options(), {path_option("core.save", save_, "write the core there as a list of edges")}});
  }

  Result score(const Job& job, GivenCircuits& given) override {
    const Json result = find_core_of(given, core_);
    job.comm.on_root([&] {
      if (!save_.empty() && result["found"]) write_file(save_, format_edge_list(result["edges"]));
    });
    return {result, core_tables(result)};
  }

  CoreSettings core_;
  Path save_;
};

}  // namespace

CommandInfo circuit_core_info() {
  return {"circuit core", "FILE...", "find the fewest shared edges that do the task, and test if they are needed",
          "mechgraph circuit core examples/circuits/ioi/*.txt --task ioi", make_command<CoreCommand>};
}

}  // namespace mechgraph
