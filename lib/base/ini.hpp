#pragma once

#include <string>
#include <vector>

#include "base/options.hpp"

namespace mechgraph {

/// One value given to an option.
struct Assignment {
  std::string name;  ///< canonical, with its section: "graph.window"
  std::string value;
  std::string where;  ///< "run.ini, line 3", for errors
};

/// Reads `key = value` or `key: value` lines under [section] headings. # and ; start a comment at the start of a line
/// or after a space; a value in quotes is taken as it stands.
std::vector<Assignment> read_ini(const Path& path);

/// Refuses an unknown name, and suggests the nearest.
const Option& find_option(const Options& options, std::string_view name, std::string_view where);

/// Refuses a bad value, and two values for an option that takes one.
void assign(const std::vector<Assignment>& assignments, const Options& options);

/// The options' current values, in a form that `read_ini` gives back unchanged. Refuses one that has no such form.
std::string format_ini(const Options& options);

}  // namespace mechgraph
