#include "io/set_file.hpp"

#include <set>

#include "base/files.hpp"
#include "base/ragged.hpp"
#include "base/strings.hpp"
#include "base/version.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

bool has_set_file(const Path& folder) {
  std::error_code absent;
  return std::filesystem::is_regular_file(folder / set_file, absent);
}

std::string last_parts(const Path& place, Index count) {
  std::vector<Path> parts;
  std::ranges::copy_if(place.relative_path(), std::back_inserter(parts),
                       [](const Path& part) { return !part.empty(); });
  Path name;
  for (auto part = parts.end() - std::min(count, std::ssize(parts)); part != parts.end(); ++part) name /= *part;
  return name;
}

/// No folder is another's or lies within another's, and none takes a name that the set's own folder needs.
bool can_be_folders(const std::vector<std::string>& names) {
  std::set<std::string> taken{set_file, "config.ini", "report",     "slurm",      "assets",
                              "data",   "figures",    "index.html", "comparisons"};
  // File systems of laptops ignore letter case.
  for (const std::string& name : names) {
    if (!stays_inside(name) || !taken.insert(lower_case(name)).second) return false;
  }
  for (const std::string& name : names) {
    for (Path folder = Path(lower_case(name)).parent_path(); !folder.empty(); folder = folder.parent_path()) {
      if (taken.contains(folder)) return false;
    }
  }
  return true;
}

}  // namespace

std::string format_of_set(const Path& folder) {
  if (!has_set_file(folder)) return "";
  return JsonFields(read_json(folder / set_file), folder / set_file).get<std::string>("format");
}

std::vector<SetMember> read_set(const Path& folder, std::string_view format) {
  if (!has_set_file(folder)) return {};
  const Json json = read_json(folder / set_file);
  const JsonFields set(json, folder / set_file);
  const auto found = set.get<std::string>("format");
  if (found != dictionary_set_format && found != run_set_format)
    set.wrong_value("format", "that is no set of mechgraph's");
  if (found != format) {
    bad_input("{} is a set of {}", folder.string(),
              found == run_set_format ? "runs, not of dictionaries" : "dictionaries, not of runs");
  }
  if (set.integer("version", 1, 1 << 20) > format_version) set.wrong_value("version", "that needs a newer mechgraph");
  std::vector<SetMember> members;
  for (const Json& entry : set.get<std::vector<Json>>("members")) {
    const JsonFields member(entry, set.where());
    members.push_back({member.get<std::string>("name"), member.get<std::string>("hook", "")});
    if (!stays_inside(members.back().name)) member.wrong_value("name", "it must be a folder within the set's");
  }
  if (members.empty()) set.wrong_value("members", "a set has at least one");
  require_set_size(std::ssize(members));
  if (!can_be_folders(column(members, &SetMember::name))) set.wrong_value("members", "each needs a folder of its own");
  return members;
}

Json describe_set(std::string_view format, const std::vector<SetMember>& members) {
  Json set{{"format", format}, {"version", format_version}};
  for (const auto& [name, hook] : members) set["members"].push_back({{"name", name}, {"hook", hook}});
  return set;
}

void require_set_size(Index members) {
  if (members <= max_set_members) return;
  bad_input("the set has {} members, and the limit is {}. Split it over several jobs", with_commas(members),
            max_set_members);
}

std::vector<std::string> member_names(const std::vector<Path>& places) {
  std::vector<std::string> names;
  for (Index count = 1;; ++count) {
    std::vector<std::string> longer(places.size());
    std::ranges::transform(places, longer.begin(), [&](const Path& place) { return last_parts(place, count); });
    if (can_be_folders(longer)) return longer;
    if (longer == names)
      bad_input("the dictionaries' paths do not give each a folder of its own. Rename one, or run them apart");
    names = std::move(longer);
  }
}

}  // namespace mechgraph
