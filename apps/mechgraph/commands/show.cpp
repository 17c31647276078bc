#include "features/queries/show.hpp"

#include "base/strings.hpp"
#include "commands/commands.hpp"

namespace mechgraph {
namespace {

class ShowCommand : public LocalCommand {
 public:
  Options options() override { return settings_.options(); }

  Result run_alone(const std::vector<std::string>& operands) override {
    const std::optional<Index> feature = parse_integer(operands[1]);
    if (!feature) bad_input("FEATURE is \"{}\", but it must be a feature's number, as in features.csv", operands[1]);
    const Json description = describe_feature(RunReader(operands[0]), *feature, settings_);
    return {description, format_feature(description)};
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
