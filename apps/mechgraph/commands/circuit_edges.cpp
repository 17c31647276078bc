#include "circuits/results/circuit_set.hpp"
#include "circuits/results/edge_table.hpp"
#include "commands/commands.hpp"

namespace mechgraph {
namespace {

class EdgesCommand : public LocalCommand {
 public:
  Options options() override {
    return {
        flag_option("scores", as_table_, "print a CSV table with each edge's score, the largest in magnitude first"),
        flag_option("all", has_all_, "the same, with the edges that are not in the circuit too")};
  }

  Result run_alone(const std::vector<std::string>& operands) override {
    const CircuitSet set = read_circuits({operands.front()});
    const std::vector<std::string> names = edge_names(set.graph, set.circuits.front());
    const CircuitFile file(operands.front());
    Json json{{"edges", names}, {"scores", Json()}};
    for (const Index edge : set.scores.front().empty() ? std::vector<Index>() : set.circuits.front().edges())
      json["scores"].push_back(set.scores.front()[edge]);
    if (as_table_ || has_all_)
      return {json, edge_table(set.graph, set.circuits.front(), file.scores(set.graph), has_all_)};
    CircuitRecord record = file.record();
    if (record.scores) record.search = std::filesystem::absolute(file.path()).parent_path().string();
    // The list's paths are relative to where it is saved, if stdout tells that.
    std::error_code no_file;
    const Path saved = std::filesystem::canonical("/dev/stdout", no_file);
    const Path folder = std::filesystem::is_regular_file(saved, no_file) ? saved.parent_path() : ".";
    return {json, format_edge_list(names, file.shape(), record, folder)};
  }

 private:
  bool as_table_ = false;
  bool has_all_ = false;
};

}  // namespace

CommandInfo circuit_edges_info() {
  return {"circuit edges", "FILE", "print a circuit's edges, or their scores",
          "mechgraph circuit edges runs/aga/circuit-00.json > first.txt", make_command<EdgesCommand>};
}

}  // namespace mechgraph
