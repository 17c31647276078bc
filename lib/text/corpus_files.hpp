#pragma once

#include <vector>

#include "base/types.hpp"

namespace mechgraph {

struct CorpusFiles {
  std::vector<Path> texts;
  /// What mechgraph itself wrote there, and is therefore no part of the corpus.
  std::vector<Path> results;
};

/// The files that `paths` name, in order. A folder gives all files below it, and a pattern such as texts/**/*.gz those
/// that match: sorted by path, without the hidden ones.
CorpusFiles list_corpus_files(const std::vector<Path>& paths);

}  // namespace mechgraph
