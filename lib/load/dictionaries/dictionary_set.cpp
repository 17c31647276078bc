#include "load/dictionaries/dictionary_set.hpp"

#include <fnmatch.h>
#include <glob.h>

#include <set>

#include "base/strings.hpp"
#include "io/set_file.hpp"
#include "load/dictionaries/layouts.hpp"
#include "load/dictionaries/locate.hpp"
#include "load/dictionaries/releases.hpp"

namespace mechgraph {
namespace {

/// Only * is special.
std::string as_glob(std::string pattern) {
  for (const char* special : {"\\", "?", "["}) pattern = replace_all(pattern, special, std::string("\\") + special);
  return pattern;
}

std::vector<std::string> matching_paths(const Path& pattern) {
  glob_t found{};
  ::glob(as_glob(pattern).c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  std::ranges::sort(paths, natural_less);
  return paths;
}

/// A release's ids, or the folders and files of a repository that are a dictionary.
std::vector<std::string> ids_on_the_hub(const std::string& name, const std::string& revision, const HubSettings& hub) {
  if (const std::optional<Release> release = find_release(name))
    return column(release->dictionaries, &ReleasedDictionary::id);
  if (name.find('/') == std::string::npos) refuse_unknown_release(name);
  std::vector<std::string> ids;
  for (const Path file : Repository(name, revision, hub).list()) {
    if (const std::optional<Path> place = dictionary_marked_by(file)) ids.push_back(*place);
  }
  std::ranges::sort(ids, natural_less);
  return ids;
}

class DictionarySearch {
 public:
  DictionarySearch(std::string revision, HubSettings hub) : revision_(std::move(revision)), hub_(std::move(hub)) {}

  void add(const std::string& name, const std::string& subfolder) {
    const Path place = subfolder.empty() ? Path(name) : Path(name + "/" + subfolder);
    if (place.native().find('*') == std::string::npos || std::filesystem::exists(place)) {
      if (!add_set(place) && !add_circuit_tracer_set(name, subfolder, "*")) add_one(name, subfolder);
      return;
    }
    is_set_ = true;
    const bool is_local = is_path(Option::Place::path_or_hub_id, name) || name.find_first_of("./") == 0;
    // The files that circuit-tracer's config only lists are in no folder.
    if (!(is_local ? add_local_matches(place) : add_hub_matches(name, subfolder)) &&
        !add_circuit_tracer_set(place.parent_path(), "", place.filename()))
      bad_input("{} matches no dictionary. A * stands for any letters within one folder's name", place.string());
  }

  std::vector<ChosenDictionary> finish() {
    if (!is_set_ && found_.size() == 1) return found_;
    require_set_size(std::ssize(found_));
    const std::vector<std::string> names = member_names(places_);
    for (std::size_t i = 0; i < names.size(); ++i) found_[i].member = names[i];
    return found_;
  }

 private:
  void add_one(const std::string& name, const std::string& subfolder) {
    Path place = name + "/" + subfolder;
    if (std::filesystem::exists(name)) {
      place = std::filesystem::is_regular_file(name) && !is_dictionary(name)
                  ? std::filesystem::absolute(name).parent_path()
                  : std::filesystem::absolute(place);
    }
    place = (place / "").lexically_normal();
    if (!seen_.insert(place).second) return;
    places_.push_back(place);
    found_.push_back({name, subfolder});
  }

  bool add_set(const Path& folder) {
    if (folder.empty() || is_dictionary(folder)) return false;
    const std::vector<SetMember> members = read_set(folder, dictionary_set_format);
    for (const SetMember& member : members) {
      if (!is_dictionary(folder / member.name)) {
        bad_input("{} lists {}, which is missing or unfinished. The same `mechgraph train` again completes the set",
                  (folder / set_file).string(), member.name);
      }
      add_one(folder / member.name, "");
      is_set_ = true;
    }
    return !members.empty();
  }

  /// Adds a set's files that match the pattern. The name or the subfolder may end in config.yaml itself.
  bool add_circuit_tracer_set(std::string name, std::string subfolder, const std::string& pattern) {
    if (Path(name).filename() == "config.yaml") name = name == "config.yaml" ? "." : Path(name).parent_path();
    if (Path(subfolder).filename() == "config.yaml") subfolder = Path(subfolder).parent_path();
    split_off_subfolder(name, subfolder);
    std::optional<Repository> repository;
    try {
      if (!std::filesystem::is_directory(name) && name.find('/') == std::string::npos) return false;
      repository.emplace(name, revision_, hub_);
      if (is_one_file_dictionary(subfolder) || is_known_dictionary(*repository, subfolder) ||
          !DictionaryFolder(*repository, subfolder).find({"config.yaml"}))
        return false;
    } catch (const InputError&) {
      return false;  // reading it as one dictionary fails too, with fitting advice
    }
    bool matches = false;
    for (const std::string& file : circuit_tracer_set(*repository, subfolder)) {
      if (::fnmatch(as_glob(pattern).c_str(), file.c_str(), 0) != 0) continue;
      add_one(name, Path(subfolder) / file);
      is_set_ = matches = true;
    }
    return matches;
  }

  bool add_local_matches(const Path& pattern) {
    bool matches = false;
    for (const std::string& path : matching_paths(pattern)) {
      if (is_dictionary(path)) add_one(path, "");
      matches |= is_dictionary(path) || (format_of_set(path) == dictionary_set_format && add_set(path));
    }
    return matches;
  }

  bool add_hub_matches(std::string name, std::string pattern) {
    split_off_subfolder(name, pattern);
    if (name.find('*') != std::string::npos) return false;
    std::vector<std::string> ids = ids_on_the_hub(name, revision_, hub_);
    std::erase_if(ids, [&](const std::string& id) {
      return id.empty() || ::fnmatch(as_glob(pattern).c_str(), id.c_str(), FNM_PATHNAME) != 0;
    });
    for (const std::string& id : ids) add_one(name, id);
    return !ids.empty();
  }

  std::string revision_;
  HubSettings hub_;
  bool is_set_ = false;
  std::vector<ChosenDictionary> found_;
  std::vector<Path> places_;
  std::set<Path> seen_;
};

}  // namespace

std::vector<ChosenDictionary> find_dictionaries(const std::vector<std::string>& names,
                                                const std::vector<std::string>& subfolders, const std::string& revision,
                                                const HubSettings& hub) {
  if (names.empty()) return {{"", subfolders.empty() ? "" : subfolders.front()}};
  DictionarySearch search(revision, hub);
  for (const std::string& name : names) {
    for (const std::string& subfolder : subfolders.empty() ? std::vector<std::string>(1) : subfolders)
      search.add(name, subfolder);
  }
  return search.finish();
}

}  // namespace mechgraph
