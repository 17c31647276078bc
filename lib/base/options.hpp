#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/types.hpp"

namespace mechgraph {

/// A named setting, bound to the variable that holds it. One list of these serves the command line, config files,
/// --help, the resolved config.ini and fingerprints. The variable must outlive the option.
struct Option {
  /// A `list` is repeated too, and each value may hold several, parted by commas.
  enum class Arity { single, repeated, list, flag };
  /// How a relative value in a config file is read.
  enum class Place { none, path, path_or_hub_id, file_or_name };

  std::string name;  ///< such as "graph.window"
  /// If empty, --help does not list the option.
  std::string help;
  /// Checks and stores one value, or throws an InputError that says what is allowed.
  std::function<void(const std::string&)> set;
  /// The current values as text; none when unset.
  std::function<std::vector<std::string>()> values;
  Arity arity = Arity::single;
  Place place = Place::none;
  bool is_required = false;
  /// All the values that it takes, if they are few. For completion.
  std::vector<std::string> choices;
  /// If not, a config may have it, but only the command line sets it.
  bool is_taken_from_configs = true;

  bool repeats() const { return arity == Arity::repeated || arity == Arity::list; }
};

/// Whether an option's value is a path and not a name. `path` is where the value points if read as a path.
bool is_path(Option::Place place, const Path& path);

/// Makes a value absolute if it is a path, for a job that may start in another folder. A name stays as it is.
std::string anchored(std::string_view value, Option::Place place);

/// Whether a corpus's path is an address on the hub, such as hf://datasets/OWNER/NAME.
inline bool is_hub_address(const Path& path) {
  return path.native().starts_with("hf://");
}

using Options = std::vector<Option>;

Options join(std::initializer_list<Options> groups);
/// Each substitute takes the place of the option of its name.
Options replaced(Options options, const Options& substitutes);
Option required(Option option);
/// Makes a list of an option that takes one item at a time.
Option with_commas_between(Option option);

Option integer_option(std::string name, Index& target, Index min, Index max, std::string help);
/// `unset_word`, such as "all", stands for no value.
Option integer_option(std::string name, std::optional<Index>& target, Index min, Index max, std::string unset_word,
                      std::string help);
/// A list, which has each number once. The first value given replaces the defaults in `target`. A value such as 16,384
/// is refused where it could be one number or two.
Option integers_option(std::string name, std::vector<Index>& target, Index min, Index max, std::string help);
Option seed_option(Index& target);
Option number_option(std::string name, double& target, double min, double max, std::string help);
Option number_option(std::string name, std::optional<double>& target, double min, double max, std::string unset_word,
                     std::string help);
Option flag_option(std::string name, bool& target, std::string help);
Option flag_option(std::string name, std::optional<bool>& target, std::string help);
Option text_option(std::string name, std::string& target, std::string help);
Option texts_option(std::string name, std::vector<std::string>& target, std::string help);
/// A local path, or an id on the Hugging Face hub.
Option source_option(std::string name, std::string& target, std::string help);
Option path_option(std::string name, Path& target, std::string help);
Option paths_option(std::string name, std::vector<Path>& target, std::string help);
Option choice_option(std::string name, std::string& target, std::vector<std::string> choices, std::string help);
/// The first value given replaces the defaults in `target`.
Option choices_option(std::string name, std::vector<std::string>& target, std::vector<std::string> choices,
                      std::string help);

/// The position of `value` among `choices`, in any letter case and with _ for -.
std::size_t find_choice(std::string_view value, const std::vector<std::string>& choices);

/// `names` are the enumerators' names, in order.
template <typename Enum>
Option enum_option(std::string name, Enum& target, const std::vector<std::string>& names, std::string help) {
  Option option{std::move(name), std::move(help),
                [&target, names](const std::string& value) { target = static_cast<Enum>(find_choice(value, names)); },
                [&target, names] { return std::vector{names[static_cast<std::size_t>(target)]}; }};
  option.choices = names;
  return option;
}

/// An option's name as people type it, such as Graph.Top_Tokens, in its one spelling.
std::string canonical_name(std::string_view name);

/// The options, less those with these names.
Options without(Options options, std::initializer_list<std::string_view> names);

/// An object from name to value, for the options that are set. A repeatable option has a list.
Json values_of(const Options& options);

}  // namespace mechgraph
