#include "sweep/grid.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "io/hash.hpp"

namespace mechgraph {
namespace {

/// Values parted by commas, of which 2..5 stands for those whole numbers.
void append_list(std::string_view list, Option::Place place, std::vector<std::string>& values) {
  for (const std::string_view item : split(list, ',')) {
    if (trim(item).empty()) continue;
    const std::size_t dots = std::min(item.find(".."), item.size());
    const std::optional<Index> first = parse_integer(trim(item.substr(0, dots)));
    const std::optional<Index> last = parse_integer(trim(item.substr(std::min(dots + 2, item.size()))));
    if (!first || !last) {
      values.push_back(anchored(trim(item), place));
    } else if (*first < 0 || *last < *first || *last - *first >= Grid::max_points) {
      bad_input("a range must rise from 0 or more, by less than {}", with_commas(Grid::max_points));
    } else {
      for (Index step = 0; step <= *last - *first; ++step) values.push_back(std::to_string(*first + step));
    }
  }
  if (values.empty()) bad_input("it must list values, parted by commas");
}

}  // namespace

std::string GridPoint::name() const {
  std::string label;
  Hasher hasher;
  for (const Assignment& option : varied) {
    label +=
        fmt::format("{}-{}_", option.name.substr(option.name.rfind('.') + 1), Path(option.value).filename().string());
    hasher.add(fmt::format("{}={}\n", option.name, option.value));
  }
  std::erase_if(label, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '_' && c != '.'; });
  return label.substr(0, 80) + hasher.finish().substr(0, 8);
}

Options Grid::options(const Options& targets) {
  const auto held = [](const Values& values, const std::string& name) {
    return [&values, name] { return values.contains(name) ? values.at(name) : std::vector<std::string>(); };
  };
  Options all{{"together", "options of [vary] that change in step, parted by commas",
               [this](const std::string& names) { together_.push_back(names); }, [this] { return together_; },
               Option::Arity::repeated}};
  for (const Option& target : targets) {
    const auto fix = [this, name = target.name, place = target.place,
                      repeats = target.repeats()](const std::string& value) {
      if (!repeats) fixed_[name].clear();
      fixed_[name].push_back(anchored(value, place));
    };
    const auto vary = [this, name = target.name, place = target.place](const std::string& list) {
      append_list(list, place, varied_[name]);
    };
    all.push_back({target.name, "", fix, held(fixed_, target.name), target.arity, target.place});
    all.push_back({"vary." + target.name, "", vary, held(varied_, target.name), Option::Arity::list, target.place});
  }
  return all;
}

std::vector<std::vector<std::string>> Grid::axes() const {
  std::vector<std::vector<std::string>> found;
  std::set<std::string> taken;
  for (const std::string& line : together_) {
    std::vector<std::string>& axis = found.emplace_back();
    for (const std::string_view word : split(line, ',')) {
      const std::string& name = axis.emplace_back(canonical_name(trim(word)));
      if (!varied_.contains(name)) bad_input("together names \"{}\", which has no values under [vary]", name);
      if (!taken.insert(name).second) bad_input("together names {} twice", name);
      if (varied_.at(name).size() != varied_.at(axis.front()).size()) {
        bad_input("{} and {} vary together, but have {} and {} values", axis.front(), name,
                  varied_.at(axis.front()).size(), varied_.at(name).size());
      }
    }
    std::ranges::sort(axis);
  }
  for (const auto& [name, values] : varied_) {
    if (!taken.contains(name)) found.push_back({name});
  }
  std::ranges::sort(found);
  return found;
}

std::vector<GridPoint> Grid::points() const {
  std::vector<GridPoint> all(1);
  for (const std::vector<std::string>& axis : axes()) {
    const std::size_t steps = varied_.at(axis.front()).size();
    if (all.size() * steps > max_points) bad_input("the grid has more than {} points", with_commas(max_points));
    std::vector<GridPoint> crossed;
    for (std::size_t i = 0; i < all.size() * steps; ++i) {
      GridPoint& point = crossed.emplace_back(all[i / steps]);
      for (const std::string& name : axis) point.varied.push_back({name, varied_.at(name)[i % steps], "[vary]"});
    }
    all = std::move(crossed);
  }
  std::set<std::string> names;
  for (GridPoint& point : all) {
    if (!names.insert(point.name()).second) bad_input("[vary] lists a value twice, so {} is repeated", point.name());
    point.all = point.varied;
    for (const auto& [name, values] : fixed_) {
      if (varied_.contains(name)) continue;
      for (const std::string& value : values) point.all.push_back({name, value, "the sweep"});
    }
  }
  return all;
}

std::vector<Index> parse_ranges(std::string_view text, Index count) {
  std::set<Index> numbers;
  for (const std::string_view item : split(text, ',')) {
    const std::vector<std::string_view> ends = split(item, '-');
    const std::optional<Index> first = parse_integer(trim(ends.front()));
    const std::optional<Index> last = parse_integer(trim(ends.back()));
    if (!first || !last || ends.size() > 2 || *first > *last || *last >= count) {
      bad_input("the tasks \"{}\" must be numbers from 0 to {}, such as 0-3,7", text, count - 1);
    }
    for (Index number = *first; number <= *last; ++number) numbers.insert(number);
  }
  return {numbers.begin(), numbers.end()};
}

}  // namespace mechgraph
