#include "commands/commands.hpp"
#include "scoring_command.hpp"

namespace mechgraph {
namespace {

class CoreCommand : public ScoringCommand {
  Options own_options() override {
    return join(
        {core_.options(),
         {path_option("core.save", save_.folder, "write the core there as a list of edges"), force_option(save_)}});
  }

  Result score(const Job& job, GivenCircuits& given) override {
    std::optional<OwnFile> file;
    job.comm.on_root([&] { claim_file(job, given, file); });
    const CoreResult result = find_core_of(given, core_);
    job.comm.on_root([&] {
      if (!file) return;
      if (!result.found) {
        file->remove();
        return;
      }
      write_file(file->target(), format_edge_list(result.edges, given.experiment.graph().shape(), given.list_record(),
                                                  save_.folder.parent_path()));
    });
    return {.json = result, .document = core_document(result)};
  }

  double passes(const Job& job, GivenCircuits& given) override {
    std::optional<OwnFile> file;
    claim_file(job, given, file);
    return passes_of_core(given, core_);
  }

  /// Claims the file of --core.save, if any. It writes nothing yet.
  void claim_file(const Job& job, const GivenCircuits& given, std::optional<OwnFile>& file) const {
    std::vector<Path> inputs = given.experiment.settings().input_files();
    inputs.insert(inputs.end(), job.operands.begin(), job.operands.end());
    if (!core_.given.empty()) inputs.push_back(core_.given);
    if (!save_.folder.empty()) file.emplace(save_, "mechgraph.edges", inputs);
  }

  CoreSettings core_;
  Destination save_;
};

}  // namespace

CommandInfo circuit_core_info() {
  return {"circuit core", "FILE...", "find the fewest shared edges that do the task",
          "mechgraph circuit core examples/circuits/ioi/*.txt --task ioi", make_command<CoreCommand>};
}

}  // namespace mechgraph
