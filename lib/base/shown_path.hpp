#pragma once

#include <string>

#include "base/types.hpp"

namespace mechgraph {

/// Keeps a word of the command line for `shown_path`.
void remember_typed_path(const Path& typed);

/// A file or folder as the terminal shows it. One within a path of the command line starts as that was typed, and any
/// other within the working folder is relative to that. A relative path or a name, such as a hub id, stays as it is.
std::string shown_path(const Path& path);
/// The same for a path that has a remark in brackets after it.
std::string shown_description(std::string_view description);

}  // namespace mechgraph
