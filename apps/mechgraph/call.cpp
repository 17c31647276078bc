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
  if (arguments.empty()) bad_input("no command is given\n{}", trim(program_help(commands())));
  const auto end =
      std::find_if(arguments.begin() + 1, arguments.end(), [](const auto& a) { return a.starts_with('-'); });
  const std::string typed = fmt::to_string(fmt::join(arguments.begin(), end, " "));
  bad_input("there is no command \"{}\".{} `mechgraph --help` lists them", typed,
            suggestion(typed, column(commands(), &CommandInfo::name)));
}

/// The command's own, and those that the program adds.
Options all_options(Command& command, DryRunSettings& dry_run, bool& as_json) {
  return join({command.options(),
               command.has_cost() ? dry_run.options() : Options(),
               {flag_option("json", as_json, "print the result as JSON")}});
}

}  // namespace

std::optional<CommandInfo> find_command(const std::vector<std::string>& arguments) {
  for (const CommandInfo& command : commands()) {
    const std::vector<std::string_view> words = split(command.name, ' ');
    if (arguments.size() >= words.size() && std::equal(words.begin(), words.end(), arguments.begin())) return command;
  }
  return std::nullopt;
}

Call::Call(std::vector<std::string> words) : arguments(std::move(words)) {
  const std::optional<CommandInfo> info = find_command(arguments);
  if (!info) refuse_command(arguments);
  name = info->name;
  command = info->make();
  operands = parse_arguments({arguments.begin() + std::ssize(split(name, ' ')), arguments.end()}, *info,
                             all_options(*command, dry_run, as_json));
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
  bool as_json = false;
  DryRunSettings dry_run;
  const std::unique_ptr<Command> command = info.make();
  return command_help(info, all_options(*command, dry_run, as_json));
}

}  // namespace mechgraph
