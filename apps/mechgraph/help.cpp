#include "help.hpp"

#include <fmt/ranges.h>

#include <boost/program_options/options_description.hpp>
#include <sstream>

namespace mechgraph {

std::string program_help(const std::vector<CommandInfo>& commands) {
  std::string text = "usage: mechgraph COMMAND [OPTIONS]\n\n";
  for (const CommandInfo& command : commands) text += fmt::format("  {:<22}{}\n", command.name, command.purpose);
  return text +
         "\n`mechgraph COMMAND --help` lists a command's options. Any command runs under mpirun or srun too.\n"
         "`mechgraph --version` names the libraries that this build uses.\n";
}

std::string describe_versions(Json versions) {
  std::string text = fmt::format("mechgraph {}\n", versions.at("mechgraph").get<std::string>());
  versions.erase("mechgraph");
  for (const auto& [name, number] : versions.items())
    text += fmt::format("  {:<10}{}\n", name, number.get<std::string>());
  return text;
}

std::string command_help(const CommandInfo& command, const Options& options) {
  namespace po = boost::program_options;
  constexpr unsigned width = 120;
  po::options_description description("options", width, width / 2);
  description.add_options()("config", po::value<std::string>()->value_name("FILE"),
                            "an INI file: [graph] window = 10 there is --graph.window 10 here, which wins");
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
  std::ostringstream listing;
  listing << description;
  return fmt::format("usage: mechgraph {}{}{} [OPTIONS]\n  {}\n\nexample:\n  {}\n\n{}", command.name,
                     command.operands.empty() ? "" : " ", command.operands, command.purpose, command.example,
                     listing.str());
}

}  // namespace mechgraph
