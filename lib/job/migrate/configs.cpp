#include "job/migrate/configs.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/strings.hpp"
#include "base/version.hpp"
#include "job/migrate/version_1.hpp"

namespace mechgraph {
namespace {

/// Removes a key that says what the file is, and returns its value.
std::optional<std::string> take_key(std::vector<Assignment>& values, std::string_view name) {
  const auto found = std::ranges::find(values, name, &Assignment::name);
  if (found == values.end()) return std::nullopt;
  std::string value = found->value;
  values.erase(found);
  return value;
}

/// A sweep.ini has only the options that were given. One without a precision is from when fp32 was the default.
void add_sweep_precision(std::vector<Assignment>& values) {
  if (std::ranges::count(values, "vary.precision", &Assignment::name) == 0)
    add_old_values(values, std::array{NewerOption{"precision", "fp32"}});
}

/// Format version 1 recorded no version, and only the first two lines tell its configs from the user's.
void upgrade_unversioned(const Path& file, Config& config) {
  std::string first;
  std::string second;
  std::ifstream lines = open_file(file);
  std::getline(std::getline(lines, first), second);
  const auto is_of = [&](std::string_view job) { return first.starts_with(fmt::format("# Repeat this {} with", job)); };
  if (is_of("run") || is_of("set of runs")) {
    upgrade_run_config(config.values);
  } else if (is_of("training")) {
    upgrade_training_config(config.values);
  } else if (is_of("search") || (first.starts_with("runs = ") && second.starts_with("repel = "))) {
    upgrade_search_config(config.values);
  } else if (is_of("job")) {
    upgrade_attribution_config(config.values);
  } else if (is_of("measurement") || is_of("explanation")) {
    upgrade_effects_config(config.values);
  } else {
    if (!is_of("sweep")) return;
    upgrade_sweep_config(config.values);
    add_sweep_precision(config.values);
    return;
  }
  config.is_complete = true;
  config.marks_resolved_values = second.starts_with("# A value marked as resolved");
}

}  // namespace

Config read_config(const Path& file) {
  Config config{read_ini(file)};
  const std::optional<std::string> format = take_key(config.values, config_format_key);
  config.is_complete = format == complete_config_format;
  if (format == "sweep") add_sweep_precision(config.values);
  const std::optional<std::string> version = take_key(config.values, config_version_key);
  if (!version) {
    upgrade_unversioned(file, config);
  } else if (parse_integer(*version) != format_version) {
    bad_input("{}: {} is {}, and this mechgraph reads up to version {}. Use a newer one", file.string(),
              config_version_key, *version, format_version);
  }
  return config;
}

void add_old_values(std::vector<Assignment>& values, std::span<const NewerOption> newer) {
  for (const auto& [name, old_value] : newer) {
    if (std::ranges::count(values, name, &Assignment::name) == 0)
      values.push_back({name, old_value, "a config of format version 1"});
  }
}

Options without_old_values(Options options, std::span<const NewerOption> newer) {
  for (const NewerOption& each : newer) {
    std::erase_if(options, [&](const Option& option) {
      return option.name == each.name && option.values() == std::vector<std::string>{each.old_value};
    });
  }
  return options;
}

}  // namespace mechgraph
