#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "io/formats.hpp"

namespace mechgraph {

/// Marks a folder whose subfolders are the dictionaries, or the runs, of a set. docs/files.md describes it.
inline constexpr const char* set_file = "set.json";
/// A job holds a lock for each member, which limits their number.
inline constexpr Index max_set_members = 512;

struct SetMember {
  /// The name of the member's folder within the set's.
  std::string name;
  std::string hook;
};

/// The format that the folder's set.json names. Empty if the folder is no set.
std::string format_of_set(const Path& folder);
/// None if the folder is no set. Refuses a set of another format.
std::vector<SetMember> read_set(const Path& folder, std::string_view format);
Json describe_set(std::string_view format, const std::vector<SetMember>& members);

/// Refuses more than `max_set_members`.
void require_set_size(Index members);

/// A name for each of these distinct paths or ids: its last part, or as many last parts as tell all apart.
std::vector<std::string> member_names(const std::vector<Path>& places);

}  // namespace mechgraph
