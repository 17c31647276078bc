#include "circuits/pipeline/given_circuits.hpp"
#include "circuits/results/circuit_set.hpp"
#include "commands/commands.hpp"

namespace mechgraph {
namespace {

class EdgesCommand : public LocalCommand {
 public:
  Options options() override { return {}; }

  Result run_alone(const std::vector<std::string>& operands) override {
    const CircuitSet set = read_circuits({operands.front()});
    const std::vector<std::string> names = edge_names(set.graph, set.circuits.front());
    const CircuitFile file(operands.front());
    Json record = file.record().json();
    if (record.contains("scores")) record["search"] = std::filesystem::absolute(file.path()).parent_path();
    // The list's paths are relative to where it is saved, if stdout tells that.
    std::error_code no_file;
    const Path saved = std::filesystem::canonical("/dev/stdout", no_file);
    const Path folder = std::filesystem::is_regular_file(saved, no_file) ? saved.parent_path() : ".";
    return {{{"edges", names}}, format_edge_list(names, file.shape(), record, folder)};
  }
};

}  // namespace

CommandInfo circuit_edges_info() {
  return {"circuit edges", "FILE", "print a circuit as a list of edges",
          "mechgraph circuit edges runs/aga/circuit-00.json > first.txt", make_command<EdgesCommand>};
}

}  // namespace mechgraph
