#include "features/queries/show.hpp"

#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "features/queries/show_text.hpp"
#include "members.hpp"

namespace mechgraph {
namespace {

class ShowCommand : public LocalCommand {
 public:
  Options options() override { return settings_.options(); }

  Result run_alone(const std::vector<std::string>& operands) override {
    if (settings_.family.has_value() == (operands.size() == 2))
      bad_input("mechgraph show needs either a FEATURE or --family");
    return settings_.family ? show_family(operands[0]) : show_feature(operands);
  }

 private:
  Result show_family(const Path& folder) const {
    Result result;
    for (const std::string& name : run_names(folder)) {
      const RunReader run(member_folder(folder, name));
      if (!name.empty() && settings_.family >= run.map(run.main_kernel()).families.size()) continue;
      const ShownFamily shown = describe_family(run, settings_.family.value(), settings_);
      add_member(result, name, {.json = shown, .document = document_of(shown)});
    }
    if (result.json.is_null())
      bad_input("no run of the set {} has a family {}", folder.string(), settings_.family.value());
    return result;
  }

  Result show_feature(const std::vector<std::string>& operands) const {
    const std::optional<Index> feature = parse_integer(operands[1]);
    if (!feature) bad_input("FEATURE is \"{}\", but it must be a feature's number, as in features.csv", operands[1]);
    Result result;
    for (const std::string& name : run_names(operands[0])) {
      const RunReader run(member_folder(operands[0], name));
      // In a set, each member maps other ids.
      if (!name.empty() && !std::ranges::binary_search(run.feature_ids, *feature)) continue;
      const ShownFeature shown = describe_feature(run, *feature, settings_);
      add_member(result, name, {.json = shown, .document = document_of(shown)});
    }
    if (result.json.is_null()) bad_input("no run of the set {} has a graph of feature {}", operands[0], *feature);
    return result;
  }

  ShowSettings settings_;
};

}  // namespace

CommandInfo show_info() {
  return {"show", "RUN [FEATURE]", "print what one feature or family means", "mechgraph show runs/first 1234",
          make_command<ShowCommand>};
}

}  // namespace mechgraph
