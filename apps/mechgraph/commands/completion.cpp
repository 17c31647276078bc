#include <fmt/ranges.h>

#include "call.hpp"
#include "commands/commands.hpp"

namespace mechgraph {
namespace {

constexpr std::string_view completion_function =
#include "completion_function.inc"
    ;

/// Loading libtorch takes too long for a key press, so the script holds all words itself.
class CompletionCommand : public LocalCommand {
 public:
  Options options() override { return {}; }

  Result run_alone(const std::vector<std::string>& /*operands*/) override {
    std::string script = "declare -gA _mechgraph_options=() _mechgraph_choices=()\n";
    const auto add = [&](std::string_view table, const std::string& key, const std::vector<std::string>& words) {
      if (!words.empty()) script += fmt::format("_mechgraph_{}['{}']='{}'\n", table, key, fmt::join(words, " "));
    };
    for (const CommandInfo& info : commands()) {
      const std::unique_ptr<Command> command = info.make();
      std::vector<std::string> names{"--config", "--help"};
      GeneralSettings general;
      for (const Option& option : general.options_with(*command)) {
        if (!option.help.empty()) names.push_back("--" + option.name);
        add("choices", info.name + " --" + option.name, option.choices);
      }
      add("options", info.name, names);
      add("choices", info.name, info.operand_words);
    }
    script += completion_function;
    return {{{"script", script}}, script};
  }
};

}  // namespace

CommandInfo completion_info() {
  return {"completion", "", "print a script that makes bash complete all of these", "source <(mechgraph completion)",
          make_command<CompletionCommand>};
}

}  // namespace mechgraph
