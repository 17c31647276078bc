#include "config_values.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <set>

#include "base/files.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "circuits/pipeline/version_1.hpp"
#include "features/formats/layouts.hpp"
#include "features/kernels/version_1.hpp"
#include "io/set_file.hpp"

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

/// Those of an option and of its list in a sweep. Two spellings of a path give one value.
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
  ConfigValues(const Path& config, const Options& options, std::vector<Assignment> command_line);

  void follow_inputs();
  void follow_dictionary();
  void follow_model_and_method();
  std::vector<Assignment> finish() const;

 private:
  /// For the options that a config of format version 1 lacks.
  void add_old_values(std::span<const NewerOption> newer, const Options& options);
  /// Whether the config is about something else than the command line.
  bool is_replaced(const std::string& name) const;
  bool is_given(const std::string& name) const { return !values_in(given_, name).empty(); }
  bool says(const std::string& name, const std::string& value) const {
    return values_in(values_, name) == Words{value};
  }
  /// A name that ends in a dot stands for its section.
  void set_aside(const Words& names, std::string_view reason);

  Path path_;
  std::vector<Assignment> values_, given_;
  bool is_generated_ = false;
  /// A config.ini of format version 1 does not mark its resolved values, so all that may be such count as that.
  bool is_unmarked_ = false;
};

ConfigValues::ConfigValues(const Path& config, const Options& options, std::vector<Assignment> command_line)
    : path_(config), values_(read_ini(config)), given_(std::move(command_line)) {
  for (Assignment& line : values_) line.value = placed(line.value, find_option(options, line.name, line.where), config);
  std::string first;
  std::string second;
  std::ifstream lines = open_file(config);
  std::getline(std::getline(lines, first), second);
  is_generated_ = (first.starts_with("# Repeat this ") && !first.starts_with("# Repeat this sweep")) ||
                  (first.starts_with("runs = ") && second.starts_with("repel = "));
  is_unmarked_ = is_generated_ && trim(second) != resolved_values_note;
  if (first.starts_with("# Repeat this run")) add_old_values(newer_options, options);
  const bool is_of_search =
      is_generated_ && (first.starts_with("# Repeat this search") || first.starts_with("runs = "));
  if (is_of_search && values_in(values_, "max-overlap").empty()) add_old_values(newer_search_options, options);
  // Lists that were added to a run's config to make a sweep of it.
  for (const Assignment& line : values_) {
    if (is_generated_ && line.name.starts_with("vary.") && !is_given(line.name.substr(5)))
      given_.push_back({line.name, line.value});
  }
}

void ConfigValues::add_old_values(std::span<const NewerOption> newer, const Options& options) {
  for (const auto& [name, old_value] : newer) {
    if (std::ranges::count(options, name, &Option::name) > 0 && values_in(values_, name).empty() && !is_given(name))
      values_.push_back({name, old_value, path_.string()});
  }
}

bool ConfigValues::is_replaced(const std::string& name) const {
  const Words old = values_in(values_, name);
  return is_given(name) && (is_generated_ || !old.empty()) && old != values_in(given_, name);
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
  const bool has_corpus = is_given("corpus.path") || is_given("corpus.synthetic");
  const bool has_length_of_its_own =
      says("corpus.synthetic", "python") || (says("corpus.synthetic", "mixed") && says("corpus.max-tokens", "78749"));
  if (is_unmarked_ && has_length_of_its_own &&
      (is_given("corpus.path") || is_replaced("corpus.synthetic") || is_replaced("corpus.seed"))) {
    set_aside({"corpus.max-tokens"}, "another corpus");
  }
  // In format version 1 that was the default, and stood for input_ids too.
  if (is_unmarked_)
    std::erase_if(values_,
                  [](const Assignment& line) { return line.name == "corpus.text-field" && line.value == "text"; });
  if (has_corpus) set_aside({"activations", "corpus.path", "corpus.synthetic"}, "another corpus");
  if (is_given("corpus.synthetic") && is_generated_) set_aside({"corpus.label-field"}, "another corpus");
  if (!is_given("activations")) return;
  // A config without a source of its own may name the dictionary of any activations.
  const bool has_source = !values_in(values_, "corpus.path").empty() || !values_in(values_, "corpus.synthetic").empty();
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
  if (is_unmarked_) names.insert(names.end(), {"sae.context-size", "sae.prepend-bos"});
  const auto model = std::ranges::find(values_, "model.name", &Assignment::name);
  if (is_unmarked_ || (model != values_.end() && model->is_resolved))
    names.insert(names.end(), {"model.name", "model.revision"});
  set_aside(names, "another dictionary");
}

void ConfigValues::follow_model_and_method() {
  if (is_replaced("model.name") || (is_given("model.name") && values_in(values_, "model.name").empty())) {
    set_aside({"model.revision", "sae.check", "task.check"}, "another model");
    if (is_unmarked_ && says("task.prepend-bos", "false")) set_aside({"task.prepend-bos"}, "another model");
    if (is_unmarked_ && values_in(values_, "sae.name").empty()) set_aside({"sae.center"}, "another model");
  }
  if (is_replaced("task")) set_aside({"task.check"}, "another task");
  if (is_unmarked_ && is_replaced("method") && says("ablation", says("method", "discogp") ? "zero" : "interchange")) {
    set_aside({"ablation"}, "another method");
  }
}

std::vector<Assignment> ConfigValues::finish() const {
  std::set<std::string> overridden;
  for (const Assignment& given : given_) {
    // Those without a place are the config's own lists.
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
  values.follow_model_and_method();
  return values.finish();
}

}  // namespace mechgraph
