#pragma once

#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// Opens a regular file in binary mode, or says why that failed.
std::ifstream open_file(const Path& path);

/// The whole of a file, refused when it is larger than `max_bytes`.
std::string read_file(const Path& path, Index max_bytes = Index{1} << 28);

/// Bytes [range.begin, range.end) of a file.
std::string read_file(const Path& path, Range range);

/// Whether an untrusted relative path, joined to a folder, stays within that folder.
bool stays_inside(std::string_view relative);

/// The entries of a folder that have this extension, by name. None if there is no such folder.
std::vector<Path> list_files(const Path& folder, std::string_view extension);

}  // namespace mechgraph
