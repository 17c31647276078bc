#include "call.hpp"

#include <fmt/ranges.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "arguments.hpp"
#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "help.hpp"

namespace mechgraph {
namespace {

[[noreturn]] void refuse_command(const std::vector<std::string>& arguments) {
  if (arguments.empty()) bad_input("no command is given\n{}", trim(program_help(command_groups())));
  const auto end =
      std::find_if(arguments.begin() + 1, arguments.end(), [](const auto& a) { return a.starts_with('-'); });
  const std::string typed = fmt::to_string(fmt::join(arguments.begin(), end, " "));
  bad_input("there is no command \"{}\".{} `mechgraph --help` lists them", typed,
            suggestion(typed, column(commands(), &CommandInfo::name)));
}

}  // namespace

Options GeneralSettings::options() {
  return {flag_option("json", as_json, "print the result as JSON"),
          flag_option("quiet", is_quiet, "print no progress and no notes, only warnings and errors"),
          compute.threads_option()};
}

Options GeneralSettings::options_with(Command& command) {
  Options all = join({command.options(), command.has_cost() ? dry_run.options() : Options()});
  for (const Option& general : options()) {
    const auto own = std::ranges::find(all, general.name, &Option::name);
    if (own == all.end()) {
      all.push_back(general);
      continue;
    }
    own->help = general.help;
    own->set = [first = own->set, second = general.set](const std::string& value) {
      first(value);
      second(value);
    };
  }
  return all;
}

std::optional<CommandInfo> find_command(const std::vector<std::string>& arguments) {
  std::optional<CommandInfo> longest;
  for (const CommandInfo& command : commands()) {
    const std::vector<std::string_view> words = split(command.name, ' ');
    if (arguments.size() < words.size() || !std::equal(words.begin(), words.end(), arguments.begin())) continue;
    if (!longest || command.name.size() > longest->name.size()) longest = command;
  }
  return longest;
}

Call::Call(std::vector<std::string> words) : arguments(std::move(words)) {
  const std::optional<CommandInfo> info = find_command(arguments);
  if (!info) refuse_command(arguments);
  name = info->name;
  command = info->make();
  operands = parse_arguments({arguments.begin() + std::ssize(split(name, ' ')), arguments.end()}, *info,
                             options_with(*command));
  dry_run.check();
}

int Call::print(const Result& result) const {
  const auto write = [](std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) < text.size() || std::fflush(stdout) != 0)
      fail("cannot write to stdout: {}", std::strerror(errno));
  };
  if (result.stream) {
    result.stream(as_json, write);
  } else {
    write(as_json ? format_json(result.json) : result.document.for_terminal() + without_controls(result.text));
  }
  return result.exit_code;
}

std::string help_for(const CommandInfo& info) {
  GeneralSettings general;
  Path config;
  const std::unique_ptr<Command> command = info.make();
  return command_help(info, general.options_with(*command), join({{config_option(config)}, general.options()}));
}

}  // namespace mechgraph
