#pragma once

#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// The files that `paths` name, in order. A folder gives all files below it, and a pattern such as texts/**/*.gz those
/// that match: sorted by path, without the hidden ones.
std::vector<Path> list_corpus_files(const std::vector<Path>& paths);

}  // namespace mechgraph
