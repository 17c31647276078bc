#include "base/options.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

using Values = std::vector<std::string>;

Index to_integer(const std::string& text, Index min, Index max, std::string_view alternative = {}) {
  std::optional<Index> value = parse_integer(replace_all(text, "_", ""));
  // 1e6 is a whole number too. "2.000" is left out: in some places it means 2000.
  if (const auto number = parse_number(text); !value && number && text.find_first_of("eE") != std::string::npos) {
    if (std::abs(*number) < 0x1p53 && *number == std::floor(*number)) value = static_cast<Index>(*number);
  }
  if (!value || *value < min || *value > max) {
    bad_input("it must be a whole number from {} to {}{}{}", min, max, alternative.empty() ? "" : ", or ", alternative);
  }
  return *value;
}

double to_number(const std::string& text, double min, double max) {
  const std::optional<double> value = parse_number(text);
  if (!value || std::isnan(*value) || *value < min || *value > max) {
    bad_input("it must be a number from {} to {}{}", min, max,
              text.find(',') == std::string::npos ? "" : ", written with a decimal point");
  }
  return *value;
}

bool to_flag(const std::string& text) {
  const Values spellings{"false", "true", "no", "yes", "off", "on", "0", "1"};
  const auto found = std::ranges::find(spellings, lower_case(text));
  if (found == spellings.end()) bad_input("it must be true or false");
  return (found - spellings.begin()) % 2 == 1;
}

Path to_path(const std::string& text) {
  if (text.empty()) bad_input("it must name a file or folder");
  return text;
}

std::string absolute_text(const Path& path) {
  return is_hub_address(path) ? path : std::filesystem::absolute(path).lexically_normal();
}

Values unless_empty(const std::string& text) {
  return text.empty() ? Values{} : Values{text};
}

}  // namespace

bool is_path(Option::Place place, const Path& path) {
  if (is_hub_address(path)) return false;
  if (place == Option::Place::path_or_hub_id) {
    // For a pattern, test the folder in which it looks.
    const std::size_t star = path.native().find('*');
    return std::filesystem::exists(star == std::string::npos ? path
                                                             : Path(path.native().substr(0, star)).parent_path() / ".");
  }
  return place == Option::Place::file_or_name ? std::filesystem::is_regular_file(path) : place == Option::Place::path;
}

Options join(std::initializer_list<Options> groups) {
  Options all;
  for (const Options& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

Options replaced(Options options, const Options& substitutes) {
  for (const Option& substitute : substitutes) *std::ranges::find(options, substitute.name, &Option::name) = substitute;
  return options;
}

Option required(Option option) {
  option.is_required = true;
  return option;
}

Option integer_option(std::string name, Index& target, Index min, Index max, std::string help) {
  return {std::move(name), std::move(help),
          [&target, min, max](const std::string& text) { target = to_integer(text, min, max); },
          [&target] { return Values{std::to_string(target)}; }};
}

Option integer_option(std::string name, std::optional<Index>& target, Index min, Index max, std::string unset_word,
                      std::string help) {
  const auto word = std::make_shared<const std::string>(std::move(unset_word));
  return {std::move(name), std::move(help),
          [&target, min, max, word](const std::string& text) {
            target = lower_case(text) == *word ? std::nullopt : std::optional(to_integer(text, min, max, *word));
          },
          [&target, word] { return Values{target ? std::to_string(*target) : *word}; }};
}

Option integers_option(std::string name, std::vector<Index>& target, Index min, Index max, std::string help) {
  const auto given = std::make_shared<bool>(false);
  return {std::move(name), std::move(help),
          [&target, given, min, max](const std::string& text) {
            if (!std::exchange(*given, true)) target.clear();
            const std::optional<Index> whole = parse_integer(replace_all(text, ",", ""));
            if (whole && *whole >= 1000 && *whole <= max && with_commas(*whole) == text)
              bad_input("that may be one number or several. Write {}, or {}", *whole, replace_all(text, ",", " "));
            for (const std::string_view item : split(text, ',')) {
              const Index value = to_integer(std::string(trim(item)), min, max);
              if (std::ranges::count(target, value) == 0) target.push_back(value);
            }
          },
          [&target] {
            Values values;
            for (const Index value : target) values.push_back(std::to_string(value));
            return values;
          },
          Option::Arity::repeated};
}

Option with_commas_between(Option option) {
  option.set = [add = std::move(option.set)](const std::string& text) {
    for (const std::string_view item : split(text, ',')) add(std::string(trim(item)));
  };
  option.arity = Option::Arity::list;
  return option;
}

Option seed_option(Index& target) {
  return integer_option("seed", target, 0, std::numeric_limits<Index>::max(), "seed of the random numbers");
}

Option number_option(std::string name, double& target, double min, double max, std::string help) {
  return {std::move(name), std::move(help),
          [&target, min, max](const std::string& text) { target = to_number(text, min, max); },
          [&target] { return Values{fmt::to_string(target)}; }};
}

Option number_option(std::string name, std::optional<double>& target, double min, double max, std::string unset_word,
                     std::string help) {
  const auto word = std::make_shared<const std::string>(std::move(unset_word));
  return {std::move(name), std::move(help),
          [&target, min, max, word](const std::string& text) {
            target = lower_case(text) == *word ? std::nullopt : std::optional(to_number(text, min, max));
          },
          [&target, word] { return Values{target ? fmt::to_string(*target) : *word}; }};
}

Option flag_option(std::string name, bool& target, std::string help) {
  return {std::move(name), std::move(help), [&target](const std::string& text) { target = to_flag(text); },
          [&target] { return Values{fmt::to_string(target)}; }, Option::Arity::flag};
}

Option flag_option(std::string name, std::optional<bool>& target, std::string help) {
  return {std::move(name), std::move(help), [&target](const std::string& text) { target = to_flag(text); },
          [&target] { return target ? Values{fmt::to_string(*target)} : Values{}; }, Option::Arity::flag};
}

Option text_option(std::string name, std::string& target, std::string help) {
  return {std::move(name), std::move(help), [&target](const std::string& text) { target = text; },
          [&target] { return unless_empty(target); }};
}

Option texts_option(std::string name, std::vector<std::string>& target, std::string help) {
  return {std::move(name), std::move(help),
          [&target](const std::string& text) {
            if (!text.empty()) target.push_back(text);
          },
          [&target] { return target; }, Option::Arity::repeated};
}

Option source_option(std::string name, std::string& target, std::string help) {
  Option option = text_option(std::move(name), target, std::move(help));
  option.place = Option::Place::path_or_hub_id;
  return option;
}

Option path_option(std::string name, Path& target, std::string help) {
  return {std::move(name),
          std::move(help),
          [&target](const std::string& text) { target = to_path(text); },
          [&target] { return target.empty() ? Values{} : Values{absolute_text(target)}; },
          Option::Arity::single,
          Option::Place::path};
}

Option paths_option(std::string name, std::vector<Path>& target, std::string help) {
  return {std::move(name),
          std::move(help),
          [&target](const std::string& text) { target.push_back(to_path(text)); },
          [&target] {
            Values values;
            for (const Path& path : target) values.push_back(absolute_text(path));
            return values;
          },
          Option::Arity::repeated,
          Option::Place::path};
}

Option choice_option(std::string name, std::string& target, std::vector<std::string> choices, std::string help) {
  Option option = text_option(std::move(name), target, std::move(help));
  option.choices = choices;
  option.set = [&target, allowed = std::move(choices)](const std::string& text) {
    target = allowed[find_choice(text, allowed)];
  };
  return option;
}

Option choices_option(std::string name, std::vector<std::string>& target, std::vector<std::string> choices,
                      std::string help) {
  const auto given = std::make_shared<bool>(false);
  Option option{std::move(name), std::move(help),
                [&target, given, allowed = choices](const std::string& text) {
                  if (!std::exchange(*given, true)) target.clear();
                  for (const std::string_view item : split(text, ',')) {
                    const std::string& choice = allowed[find_choice(trim(item), allowed)];
                    if (std::ranges::find(target, choice) == target.end()) target.push_back(choice);
                  }
                },
                [&target] { return target; }, Option::Arity::repeated};
  option.choices = std::move(choices);
  return option;
}

std::size_t find_choice(std::string_view value, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, canonical_name(value));
  if (found == choices.end()) bad_input("it must be one of {}", fmt::join(choices, ", "));
  return found - choices.begin();
}

std::string canonical_name(std::string_view name) {
  return replace_all(lower_case(name), "_", "-");
}

Options without(Options options, std::initializer_list<std::string_view> names) {
  std::erase_if(options, [&](const Option& option) { return std::ranges::count(names, option.name) > 0; });
  return options;
}

Json values_of(const Options& options) {
  Json all = Json::object();
  for (const Option& option : options) {
    const Values values = option.values();
    if (!values.empty()) all[option.name] = option.repeats() ? Json(values) : Json(values.front());
  }
  return all;
}

std::string anchored(std::string_view value, Option::Place place) {
  return is_path(place, value) && !value.empty() ? std::filesystem::absolute(value).lexically_normal().string()
                                                 : std::string(value);
}

}  // namespace mechgraph
