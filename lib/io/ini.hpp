#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/options.hpp"

namespace mechgraph {

/// One value given to an option.
struct Assignment {
  std::string name;  ///< canonical, with its section: "graph.window"
  std::string value;
  std::string where;  ///< "run.ini, line 3", for errors
  /// mechgraph worked it out from an input, and nobody has changed it since.
  bool is_resolved = false;
};

/// For each option whose value was not given but worked out, what it was worked out from.
using Origins = std::map<std::string, std::string>;

/// Reads `key = value` or `key: value` lines under [section] headings. # and ; start a comment at the start of a line
/// or after a space; a value in quotes is taken as it stands.
std::vector<Assignment> read_ini(const Path& path);

/// Refuses an unknown name, and suggests the nearest.
const Option& find_option(const Options& options, std::string_view name, std::string_view where);

/// Refuses a bad value, and two values for an option that takes one.
void assign(const std::vector<Assignment>& assignments, const Options& options);

/// The options' current values, in a form that `read_ini` gives back unchanged. Refuses one that has no such form.
/// A comment marks each value that has an origin.
std::string format_ini(const Options& options, const Origins& origins = {});

// The keys by which a config that mechgraph wrote says what it is.
inline constexpr const char* config_format_key = "mechgraph.format";
inline constexpr const char* config_version_key = "mechgraph.version";
inline constexpr const char* complete_config_format = "config";

/// The lines of a config that set the format and the version.
std::string config_stamp(std::string_view format);

/// The text of a folder's config.ini. `job` is a noun, such as "training".
std::string format_config(std::string_view job, std::string_view command, const Options& options,
                          const Origins& origins);

}  // namespace mechgraph
