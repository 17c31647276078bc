#include "features/queries/show.hpp"

#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "members.hpp"

namespace mechgraph {
namespace {

class ShowCommand : public LocalCommand {
 public:
  Options options() override { return settings_.options(); }

  Result run_alone(const std::vector<std::string>& operands) override {
    const std::optional<Index> feature = parse_integer(operands[1]);
    if (!feature) bad_input("FEATURE is \"{}\", but it must be a feature's number, as in features.csv", operands[1]);
    Result result;
    for (const std::string& name : run_names(operands[0])) {
      const RunReader run(member_folder(operands[0], name));
      // In a set, each member maps other ids.
      if (!name.empty() && !std::ranges::binary_search(run.feature_ids, *feature)) continue;
      const Json description = describe_feature(run, *feature, settings_);
      add_member(result, name, {description, format_feature(description)});
    }
    if (result.text.empty()) bad_input("no run of the set {} has a graph of feature {}", operands[0], *feature);
    return result;
  }

 private:
  ShowSettings settings_;
};

}  // namespace

CommandInfo show_info() {
  return {"show", "RUN FEATURE", "a feature's contexts, roles, family and neighbours", "mechgraph show runs/first 1234",
          make_command<ShowCommand>};
}

}  // namespace mechgraph
