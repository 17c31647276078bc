#include "circuits/pipeline/given_circuits.hpp"
#include "commands/commands.hpp"

namespace mechgraph {
namespace {

class EdgesCommand : public LocalCommand {
 public:
  Options options() override { return {}; }

  Result run_alone(const std::vector<std::string>& operands) override {
    const CircuitSet set = read_circuits({operands.front()});
    const std::vector<std::string> names = edge_names(set.graph, set.circuits.front());
    return {{{"edges", names}}, format_edge_list(names)};
  }
};

}  // namespace

CommandInfo circuit_edges_info() {
  return {"circuit edges", "FILE", "print a circuit as a list of edges",
          "mechgraph circuit edges runs/aga/circuit-00.json > first.txt", make_command<EdgesCommand>};
}

}  // namespace mechgraph
