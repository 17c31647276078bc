#include "help.hpp"

#include <fmt/ranges.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <boost/program_options/options_description.hpp>
#include <sstream>

#include "io/ini.hpp"

namespace mechgraph {
namespace {

unsigned help_width() {
  winsize window{};
  return ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 ? std::clamp<unsigned>(window.ws_col, 72, 120) : 120;
}

std::string listing(const std::string& heading, const Options& options) {
  namespace po = boost::program_options;
  po::options_description description(heading, help_width(), help_width() / 2);
  for (const Option& option : options) {
    if (option.help.empty()) continue;
    const std::vector<std::string> defaults = option.values();
    std::string help = option.help;
    if (option.is_required) help += " (required)";
    if (option.repeats()) help += "; repeatable";
    if (!defaults.empty()) help += fmt::format(" [{}]", fmt::join(defaults, ", "));
    const char* value = option.arity == Option::Arity::flag ? "[BOOL]" : "VALUE";
    description.add_options()(option.name.c_str(), po::value<std::string>()->value_name(value), help.c_str());
  }
  std::ostringstream text;
  if (!description.options().empty()) text << '\n' << description;
  return text.str();
}

}  // namespace

std::string program_help(const std::vector<CommandGroup>& groups) {
  std::string text = "usage: mechgraph COMMAND [OPTIONS]\n";
  for (const CommandGroup& group : groups) {
    text += fmt::format("\n{}:\n", group.goal);
    for (const CommandInfo& command : group.commands)
      text += fmt::format("  {:<22}{}\n", command.name, command.purpose);
  }
  return text +
         "\n`mechgraph COMMAND --help` shows an example, and the command's options.\n"
         "Any command runs under mpirun or srun too. `mechgraph --version` names the libraries.\n";
}

std::string describe_versions(Json versions) {
  std::string text = fmt::format("mechgraph {}\n", versions.at("mechgraph").get<std::string>());
  versions.erase("mechgraph");
  for (const auto& [name, number] : versions.items())
    text += fmt::format("  {:<10}{}\n", name, number.get<std::string>());
  return text;
}

std::string command_help(const CommandInfo& command, const Options& options, const Options& general) {
  Options common;
  for (const std::string& name : command.common_options) common.push_back(find_option(options, name, command.name));
  Options others = options;
  std::erase_if(others, [taken = join({common, general})](const Option& option) {
    return std::ranges::count(taken, option.name, &Option::name) > 0;
  });
  const std::string names =
      command.operand_words.empty() ? "" : fmt::format(". NAME is one of {}", fmt::join(command.operand_words, ", "));
  return fmt::format("usage: mechgraph {}{}{} [OPTIONS]\n  {}{}\n\nexample:\n  {}\n{}{}{}", command.name,
                     command.operands.empty() ? "" : " ", command.operands, command.purpose, names, command.example,
                     listing("common options", common), listing(common.empty() ? "options" : "other options", others),
                     listing("options of every command", general));
}

}  // namespace mechgraph
