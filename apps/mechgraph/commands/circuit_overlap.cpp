#include "base/strings.hpp"
#include "circuits/pipeline/given_circuits.hpp"
#include "circuits/results/circuit_set.hpp"
#include "commands/commands.hpp"

namespace mechgraph {
namespace {

class OverlapCommand : public Command {
 public:
  Options options() override {
    Options all = model_.options();
    all.front().help = "for lists of edge names that are not GPT-2 small's; only its config is read";
    return all;
  }

  Result run(const Job& job) override {
    Result result;
    job.comm.on_root([&] {
      const auto shape = [&] {
        return model_.name.empty() ? gpt2_small_shape
                                   : shape_of(locate_architecture(model_, HubSettings::from_environment()));
      };
      result.json = read_circuits({job.operands.begin(), job.operands.end()}, shape).overlap();
      Index number = 0;
      for (const Json& circuit : result.json["circuits"]) {
        result.text += fmt::format("{}: {} edges in {}\n", number++, with_commas(circuit["edges"]),
                                   circuit["file"].get<std::string>());
      }
      for (const Json& pair : number > 2 ? result.json["pairs"] : Json::array()) {
        result.text += fmt::format("{} and {}: {}", pair["a"].dump(), pair["b"].dump(), describe_intersection(pair));
      }
      result.text += "all: " + describe_intersection(result.json);
    });
    return result;
  }

 private:
  ModelSettings model_;
};

}  // namespace

std::string describe_intersection(const Json& overlap) {
  return fmt::format("{} of {} edges are shared, IoU {} ({} by chance, {} given the layers); of heads and MLPs {}\n",
                     with_commas(overlap.at("intersection")), with_commas(overlap.at("union")),
                     percentage(overlap.at("iou")), percentage(overlap.at("chance_iou")),
                     percentage(overlap.at("layer_chance_iou")), percentage(overlap.at("node_iou")));
}

CommandInfo circuit_overlap_info() {
  return {"circuit overlap", "FILE...", "measure how far circuits share edges and nodes",
          "mechgraph circuit overlap runs/aga/circuit-*.json --json", make_command<OverlapCommand>};
}

}  // namespace mechgraph
