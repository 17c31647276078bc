#include "commands/commands.hpp"
#include "scoring_command.hpp"

namespace mechgraph {
namespace {

class CensusCommand : public ScoringCommand {
  Options own_options() override {
    return join({{flag_option("census.necessary", necessary_, "remove each edge in turn; without it no model is run")},
                 necessity_.options()});
  }

  Result score(const Job& /*job*/, GivenCircuits& given) override {
    const CensusResult result = take_census(given, necessary_ ? std::optional(necessity_) : std::nullopt);
    return {.json = result, .document = census_document(result)};
  }

  double passes(const Job& /*job*/, GivenCircuits& given) override {
    return necessary_ ? passes_of_census(given, necessity_) : 0;
  }

  bool necessary_ = true;
  NecessitySettings necessity_;
};

}  // namespace

CommandInfo circuit_census_info() {
  return {"circuit census", "FILE...", "find the edges that circuits cannot do without",
          "mechgraph circuit census runs/aga/circuit-*.json", make_command<CensusCommand>};
}

}  // namespace mechgraph
