#include "arguments.hpp"

#include <fmt/ranges.h>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <map>
#include <set>

#include "base/ini.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;
namespace po = boost::program_options;

/// Giving the first of a pair on the command line sets aside the second in the config.
const std::multimap<std::string, std::string> replaces{{"corpus.path", "corpus.synthetic"},
                                                       {"corpus.synthetic", "corpus.path"},
                                                       {"model.name", "model.revision"},
                                                       {"sae.name", "sae.revision"}};

/// Gives names their one spelling and flags their value, so that a flag never takes an operand for it.
std::vector<std::string> normalized(const std::vector<std::string>& arguments, const Options& options,
                                    const std::string& where) {
  const std::set<std::string> flag_values{"true", "false", "yes", "no", "on", "off", "0", "1"};
  std::vector<std::string> result = arguments;
  for (std::size_t i = 0; i < result.size() && result[i] != "--"; ++i) {
    if (!result[i].starts_with("--")) continue;
    const std::size_t equals = std::min(result[i].find('='), result[i].size());
    const Option& option = find_option(options, canonical_name(result[i].substr(2, equals - 2)), where);
    const bool has_value =
        equals < result[i].size() || (i + 1 < result.size() && flag_values.contains(lower_case(result[i + 1])));
    result[i] = "--" + option.name + result[i].substr(equals);
    if (option.arity == Option::Arity::flag && !has_value) result[i] += "=true";
  }
  return result;
}

std::vector<po::option> tokenize(const std::vector<std::string>& arguments, const Options& options) {
  po::options_description description;
  for (const Option& option : options) description.add_options()(option.name.c_str(), po::value<std::string>());
  using namespace po::command_line_style;
  try {
    return po::command_line_parser(arguments)
        .options(description)
        .style(allow_long | long_allow_adjacent | long_allow_next)
        .run()
        .options;
  } catch (const po::error& error) {
    bad_input("{}", error.what());
  }
}

/// A path in a config is relative to that file.
std::string placed(const std::string& value, Option::Place place, const Path& config) {
  if (place == Option::Place::none || value.empty()) return value;
  if (value.starts_with("~/")) return environment("HOME").value_or("~") + value.substr(1);
  const Path path = fs::absolute(config).parent_path() / value;
  return value.starts_with('.') || is_path(place, path) ? fs::weakly_canonical(path).string() : value;
}

std::string placed(const std::string& value, const Option& option, const Path& config) {
  if (option.arity != Option::Arity::list) return placed(value, option.place, config);
  std::vector<std::string> items;
  for (const std::string_view item : split(value, ','))
    items.push_back(placed(std::string(trim(item)), option.place, config));
  return fmt::to_string(fmt::join(items, ","));
}

void assign_from_config(const Path& config, const Options& options, const std::vector<Assignment>& command_line) {
  std::set<std::string> overridden;
  for (const Assignment& given : command_line) {
    overridden.insert(given.name);
    for (auto [pair, end] = replaces.equal_range(given.name); pair != end; ++pair) overridden.insert(pair->second);
  }
  std::vector<Assignment> assignments = read_ini(config);
  std::erase_if(assignments, [&](const Assignment& assignment) { return overridden.contains(assignment.name); });
  for (auto& [name, value, where] : assignments) value = placed(value, find_option(options, name, where), config);
  assign(assignments, options);
}

}  // namespace

std::vector<std::string> parse_arguments(const std::vector<std::string>& arguments, const CommandInfo& command,
                                         const Options& options) {
  const std::string where = "mechgraph " + command.name;
  Path config;
  const Options with_config = join({options, {path_option("config", config, "")}});
  std::vector<Assignment> assignments;
  std::vector<std::string> operands;
  for (const po::option& token : tokenize(normalized(arguments, with_config, where), with_config)) {
    const std::string value = token.value.empty() ? "" : token.value.front();
    if (!token.string_key.empty()) {
      assignments.push_back({token.string_key, value, where});
    } else if (command.operands.empty() && !assignments.empty() &&
               find_option(with_config, assignments.back().name, where).repeats()) {
      // As the shell leaves `--corpus.path *.txt`.
      assignments.push_back({assignments.back().name, value, where});
    } else {
      operands.push_back(value);
    }
  }
  assign(assignments, with_config);
  if (!config.empty()) assign_from_config(config, options, assignments);

  const std::size_t wanted = command.operands.empty() ? 0 : split(command.operands, ' ').size();
  if (operands.size() > wanted && !command.operands.ends_with("...")) {
    bad_input("{}: \"{}\" is not an option. Options start with --", where, operands[wanted]);
  }
  if (operands.size() < wanted) bad_input("{} needs {}", where, command.operands);
  for (const Option& option : options) {
    if (option.is_required && option.values().empty()) bad_input("{} needs --{}: {}", where, option.name, option.help);
  }
  return operands;
}

}  // namespace mechgraph
