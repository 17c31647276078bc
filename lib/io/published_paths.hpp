#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"
#include "base/types.hpp"

namespace mechgraph {

// Files that people publish must not tell where things lie on their machine.

/// An absolute path as seen from `folder`, starting with ./ or ../. If the way leads through the root, it is only
/// ./NAME. Any other text, such as a hub id, is returned as it is.
std::string relative_name(const std::string& name, const Path& folder);

/// The reverse of `relative_name`. If nothing is there, it is the value of `option` in the folder's config.ini, if that
/// has the same last part: that file is not for publishing, and keeps the absolute path.
std::string located_name(const std::string& name, const Path& folder, std::string_view option);

/// The text with each absolute path in it cut to its last part. A path starts at a slash that starts a word.
std::string without_folders(std::string_view text);

/// The value with `relative_name` applied to every string in it.
Json with_relative_names(Json value, const Path& folder);

}  // namespace mechgraph
