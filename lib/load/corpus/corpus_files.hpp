#pragma once

#include <vector>

#include "base/types.hpp"

namespace mechgraph {

struct CorpusFiles {
  /// The files with documents. An address on the hub stays as it is.
  std::vector<Path> texts;
  /// Files that mechgraph itself wrote, and that are therefore no part of the corpus.
  std::vector<Path> results;
  /// Files that describe a data set, such as its README.md.
  std::vector<Path> descriptions;
  /// Files that were named more than once.
  std::vector<Path> repeats;
};

/// The files that `paths` name, in order. A folder gives all files below it, and a pattern such as texts/**/*.gz those
/// that match: sorted by path, without the hidden ones.
CorpusFiles list_corpus_files(const std::vector<Path>& paths);

/// README, LICENSE and the like.
bool is_card(const Path& file);
/// What SAELens's pretokeniser saves beside its ids.
inline constexpr const char* pretokenizer_file = "sae_lens.json";
/// Whether it is a file that SAELens's pretokeniser or `datasets` saves beside the data.
bool is_data_set_metadata(const Path& file);

}  // namespace mechgraph
