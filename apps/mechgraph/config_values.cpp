#include "config_values.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <set>

#include "base/files.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "io/set_file.hpp"
#include "job/migrate/configs.hpp"
#include "load/dictionaries/layouts.hpp"

namespace mechgraph {

namespace {

using Words = std::vector<std::string>;

/// A path in a config is relative to that file.
std::string placed(const std::string& value, Option::Place place, const Path& config) {
  if (place == Option::Place::none || value.empty() || is_hub_address(value)) return value;
  if (value.starts_with("~/")) return environment("HOME").value_or("~") + value.substr(1);
  const Path path = std::filesystem::absolute(config).parent_path() / value;
  return value.starts_with('.') || is_path(place, path) ? std::filesystem::weakly_canonical(path).string() : value;
}

std::string placed(const std::string& value, const Option& option, const Path& config) {
  if (option.arity != Option::Arity::list) return placed(value, option.place, config);
  Words items;
  for (const std::string_view item : split(value, ','))
    items.push_back(placed(std::string(trim(item)), option.place, config));
  return fmt::to_string(fmt::join(items, ","));
}

/// The values of an option, and of its list in a sweep. Two spellings of a path give one value.
Words values_in(const std::vector<Assignment>& assignments, const std::string& name) {
  Words values;
  for (const Assignment& given : assignments) {
    if (given.name == name) values.push_back(given.value);
    if (given.name != "vary." + name) continue;
    for (const std::string_view item : split(given.value, ',')) values.emplace_back(trim(item));
  }
  for (std::string& value : values) {
    std::error_code no_path;
    const Path path = std::filesystem::canonical(value, no_path);
    if (!no_path) value = path;
  }
  return values;
}

class ConfigValues {
 public:
  ConfigValues(const Path& file, const Options& options, std::vector<Assignment> command_line);

  void follow_inputs();
  void follow_dictionary();
  void follow_model_and_task();
  std::vector<Assignment> finish() const;

 private:
  /// Whether the config is about something else than the command line.
  bool is_replaced(const std::string& name) const;
  /// Whether the config names a path that does not exist.
  bool has_moved(const std::string& name) const;
  bool is_given(const std::string& name) const { return !values_in(given_, name).empty(); }
  /// A name that ends in a dot stands for its section.
  void set_aside(const Words& names, std::string_view reason);

  Path path_;
  std::vector<Assignment> values_, given_;
  bool is_complete_;
};

ConfigValues::ConfigValues(const Path& file, const Options& options, std::vector<Assignment> command_line)
    : path_(file), given_(std::move(command_line)) {
  Config config = read_config(file);
  values_ = std::move(config.values);
  is_complete_ = config.is_complete;
  for (Assignment& line : values_) line.value = placed(line.value, find_option(options, line.name, line.where), file);
  std::erase_if(values_, [&](const Assignment& line) {
    return !find_option(options, line.name, line.where).is_taken_from_configs;
  });
  // Lists that were added to a run's config to make a sweep of it.
  for (const Assignment& line : values_) {
    if (is_complete_ && line.name.starts_with("vary.") && !is_given(line.name.substr(5)))
      given_.push_back({line.name, line.value});
  }
  for (const char* input :
       {"corpus.path", "corpus.synthetic", "corpus.sample", "corpus.seed", "sae.name", "model.name", "method"}) {
    if (config.marks_resolved_values || !is_replaced(input) || has_moved(input)) continue;
    bad_input(
        "{} is of the first release, which did not mark the values that it worked out from its inputs, so it cannot "
        "serve another --{}. Repeat its job as it is, and use the config.ini which that writes",
        file.string(), input);
  }
}

bool ConfigValues::has_moved(const std::string& name) const {
  const Words old = values_in(values_, name);
  return !old.empty() && old.front().starts_with('/') && !std::filesystem::exists(old.front());
}

bool ConfigValues::is_replaced(const std::string& name) const {
  const Words old = values_in(values_, name);
  return is_given(name) && (is_complete_ || !old.empty()) && old != values_in(given_, name);
}

void ConfigValues::set_aside(const Words& names, std::string_view reason) {
  Words dropped;
  std::erase_if(values_, [&](const Assignment& line) {
    const auto is_it = [&](const std::string& name) {
      return name.ends_with('.') ? line.name.starts_with(name) : line.name == name;
    };
    if (std::ranges::none_of(names, is_it)) return false;
    if (!line.is_resolved && !is_given(line.name) && std::ranges::count(dropped, line.name) == 0)
      dropped.push_back(line.name);
    return true;
  });
  if (!dropped.empty())
    note(fmt::format("{}: {} is set aside for {}", path_.string(), fmt::join(dropped, ", "), reason));
}

void ConfigValues::follow_inputs() {
  const bool has_corpus = is_given("corpus.path") || is_given("corpus.synthetic") || is_given("corpus.sample");
  if (has_corpus) set_aside({"activations", "corpus.path", "corpus.synthetic", "corpus.sample"}, "another corpus");
  if (is_replaced("corpus.path")) set_aside({"corpus.check"}, "another corpus");
  if (has_corpus && !is_given("corpus.path") && is_complete_) set_aside({"corpus.label-field"}, "another corpus");
  if (!is_given("activations")) return;
  // A config without a source of its own may name the dictionary of any activations.
  const bool has_source = std::ranges::any_of(std::array{"corpus.path", "corpus.synthetic", "corpus.sample"},
                                              [&](const char* name) { return !values_in(values_, name).empty(); });
  if (has_source || is_replaced("activations")) set_aside({"corpus.", "sae.", "model."}, "other activations");
}

void ConfigValues::follow_dictionary() {
  const bool has_other_name = is_replaced("sae.name");
  if (!has_other_name && !is_replaced("sae.subfolder") && !is_replaced("sae.revision")) return;
  const auto is_whole = [](const Path& name) { return is_dictionary(name) || !format_of_set(name).empty(); };
  Words names{"sae.hook", "sae.output-hook", "sae.scale", "sae.center", "sae.check"};
  if (has_other_name) names.emplace_back("sae.revision");
  if (has_other_name && std::ranges::all_of(values_in(given_, "sae.name"), is_whole))
    names.emplace_back("sae.subfolder");
  const auto model = std::ranges::find(values_, "model.name", &Assignment::name);
  if (model != values_.end() && model->is_resolved) names.insert(names.end(), {"model.name", "model.revision"});
  set_aside(names, "another dictionary");
}

void ConfigValues::follow_model_and_task() {
  if (is_replaced("model.name") || (is_given("model.name") && values_in(values_, "model.name").empty())) {
    set_aside({"model.revision", "sae.check", "corpus.check", "task.check"}, "another model");
  }
  if (is_replaced("task")) set_aside({"task.check"}, "another task");
}

std::vector<Assignment> ConfigValues::finish() const {
  std::set<std::string> overridden;
  for (const Assignment& given : given_) {
    // An assignment without a `where` is one of the config's own lists, and overrides nothing.
    if (!given.where.empty()) overridden.insert(given.name);
  }
  std::vector<Assignment> kept = values_;
  std::erase_if(kept, [&](const Assignment& line) { return line.is_resolved || overridden.contains(line.name); });
  return kept;
}

}  // namespace

std::vector<Assignment> config_values(const Path& config, const Options& options,
                                      const std::vector<Assignment>& command_line) {
  ConfigValues values(config, options, command_line);
  values.follow_inputs();
  values.follow_dictionary();
  values.follow_model_and_task();
  return values.finish();
}

}  // namespace mechgraph
