#include "features/queries/compare.hpp"

#include "base/strings.hpp"
#include "commands/commands.hpp"

namespace mechgraph {
namespace {

class CompareCommand : public Command {
 public:
  Options options() override {
    return join({destination_options(out_, "the CSV file to write; one for the families goes beside it"),
                 settings_.options(),
                 {compute_.threads_option()}});
  }

  Result run(const Job& job) override {
    job.use_threads(compute_);
    Json result = compare_runs(job.comm, job.operands[0], job.operands[1], settings_, out_);
    Table table{{"", "all", "mutual", "split", "one-way", "no counterpart"}};
    for (const std::string kind : {"features", "families"}) {
      for (const auto& [side, label] : {std::pair{"a", " of A"}, {"b", " of B"}}) {
        const Json& counts = result[kind][side];
        table.push_back({kind + label, with_commas(counts.at("total"))});
        for (const std::string_view relation : relation_names) table.back().push_back(with_commas(counts.at(relation)));
      }
    }
    return {result, fmt::format("{}\nwrote {} and {}\n", format_table(table), out_.folder.string(),
                                result["families_file"].get<std::string>())};
  }

 private:
  Destination out_;
  CompareSettings settings_;
  ComputeSettings compute_;
};

}  // namespace

CommandInfo compare_info() {
  return {"compare", "RUN_A RUN_B", "match the features and families of two runs by their role graphs",
          "mechgraph compare runs/layer-6 runs/layer-7 --out matches.csv", make_command<CompareCommand>};
}

}  // namespace mechgraph
