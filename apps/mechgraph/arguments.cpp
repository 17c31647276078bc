#include "arguments.hpp"

#include <fmt/ranges.h>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <set>

#include "base/shown_path.hpp"
#include "base/strings.hpp"
#include "config_values.hpp"
#include "io/ini.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

namespace po = boost::program_options;

/// Gives names their one spelling and flags their value, so that a flag never takes an operand for it.
std::vector<std::string> normalized(const std::vector<std::string>& arguments, const Options& options,
                                    const std::string& where, bool flags_take_words) {
  const std::set<std::string> flag_values{"true", "false", "yes", "no", "on", "off", "0", "1"};
  std::vector<std::string> result = arguments;
  for (std::size_t i = 0; i < result.size() && result[i] != "--"; ++i) {
    if (!result[i].starts_with("--")) continue;
    const std::size_t equals = std::min(result[i].find('='), result[i].size());
    const Option& option = find_option(options, canonical_name(result[i].substr(2, equals - 2)), where);
    const bool has_value = equals < result[i].size() || (flags_take_words && i + 1 < result.size() &&
                                                         flag_values.contains(lower_case(result[i + 1])));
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

std::size_t operands_named(const CommandInfo& command) {
  return command.operands.empty() ? 0 : split(command.operands, ' ').size();
}

bool takes_more_operands(const CommandInfo& command, std::size_t given) {
  return given < operands_named(command) || command.operands.ends_with("...");
}

struct Parsed {
  std::vector<Assignment> assignments;
  std::vector<std::string> operands;
};

Parsed parse(const std::vector<std::string>& arguments, const CommandInfo& command, const Options& options,
             bool flags_take_words) {
  const std::string where = "mechgraph " + command.name;
  Parsed parsed;
  auto& [assignments, operands] = parsed;
  for (const po::option& token : tokenize(normalized(arguments, options, where, flags_take_words), options)) {
    const std::string value = token.value.empty() ? "" : token.value.front();
    if (!token.string_key.empty()) {
      assignments.push_back({token.string_key, value, where});
    } else if (!takes_more_operands(command, operands.size()) && !assignments.empty() &&
               find_option(options, assignments.back().name, where).repeats()) {
      // One more value of the option before it, as when the shell has expanded `--corpus.path *.txt`.
      assignments.push_back({assignments.back().name, value, where});
    } else {
      operands.push_back(value);
    }
  }
  return parsed;
}

/// Names go into JSON and HTML, which hold only UTF-8.
void require_utf8_name(const std::string& value, bool may_be_path, std::string_view what) {
  std::error_code absent;
  const std::string place = may_be_path ? std::filesystem::canonical(value, absent).string() : "";
  if (is_utf8(value) && is_utf8(place)) return;
  bad_input("{} is {}, which is not UTF-8. Rename the file or folder, for example with convmv", what,
            escape_invalid_bytes(is_utf8(value) ? place : value));
}

/// Gives the command's destination, if it has one, every path that the command was given to read.
void tell_inputs(const Options& options, std::vector<std::string> paths) {
  const auto listener = std::ranges::find(options, "named-inputs", &Option::name);
  if (listener == options.end()) return;
  for (const Option& option : without(options, {"out", "config", "named-inputs"})) {
    if (option.place != Option::Place::none) std::ranges::copy(option.values(), std::back_inserter(paths));
  }
  for (const std::string& path : paths) {
    std::error_code no_path;
    // A name that is no path, such as a hub id or a prompt, has nothing before its first *.
    const std::size_t star = path.find('*');
    if (std::filesystem::exists(star == std::string::npos ? Path(path) : Path(path.substr(0, star)).parent_path(),
                                no_path))
      listener->set(path);
  }
}

}  // namespace

Option config_option(Path& config) {
  return path_option("config", config, "an INI file: [graph] window = 10 there is --graph.window 10 here, which wins");
}

std::vector<std::string> parse_arguments(const std::vector<std::string>& arguments, const CommandInfo& command,
                                         const Options& options) {
  const std::string where = "mechgraph " + command.name;
  Path config;
  const Options with_config = join({without(options, {"config"}), {config_option(config)}});
  const std::size_t wanted = operands_named(command);
  Parsed parsed = parse(arguments, command, with_config, true);
  const std::size_t needed = wanted - std::ranges::count(command.operands, '[');
  // In `show RUN --json 1`, the 1 is the feature.
  if (parsed.operands.size() < wanted) {
    Parsed other = parse(arguments, command, with_config, false);
    if (parsed.operands.size() < needed || (!other.operands.empty() && parse_integer(other.operands.back())))
      parsed = std::move(other);
  }
  const auto& [assignments, operands] = parsed;
  assign(assignments, with_config);
  for (const Assignment& given : assignments) {
    if (find_option(with_config, given.name, where).place != Option::Place::none) remember_typed_path(given.value);
  }
  std::ranges::for_each(operands, remember_typed_path);
  if (!config.empty()) {
    assign(config_values(config, without(options, {"config"}), assignments), options);
    if (std::ranges::count(options, "config", &Option::name) > 0) find_option(options, "config", where).set(config);
  }
  if (operands.size() > wanted && !command.operands.ends_with("...")) {
    bad_input("{}: \"{}\" is not an option. Options start with --", where, operands[wanted]);
  }
  if (operands.size() < needed) bad_input("{} needs {}", where, command.operands);
  for (const Option& option : options) {
    if (option.is_required && option.values().empty()) bad_input("{} needs --{}: {}", where, option.name, option.help);
    for (const std::string& value : option.values())
      require_utf8_name(value, option.place != Option::Place::none, option.name);
  }
  for (const std::string& operand : operands) require_utf8_name(operand, true, "an argument");
  tell_inputs(options, operands);
  return operands;
}

}  // namespace mechgraph
