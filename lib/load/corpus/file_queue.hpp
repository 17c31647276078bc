#pragma once

#include <deque>
#include <set>

#include "load/corpus/corpus_files.hpp"
#include "load/corpus/hub_data_set.hpp"

namespace mechgraph {

/// A corpus's files in order, of which those on the hub are downloaded only when their turn comes.
class FileQueue {
 public:
  FileQueue(const std::vector<Path>& paths, const HubSettings& hub);

  /// The next files, as absolute paths; none at the end. With `is_sparing`, a file of the hub is only ever the first of
  /// them, since what came before may be enough.
  /// In a dry run, they end before the first that would have to be downloaded.
  std::vector<Path> take(bool is_sparing);
  /// The name and the size of the next file, which is neither downloaded nor read. None at the end.
  std::optional<std::pair<Path, Index>> pass_over();

  /// The paths, with each data set's commit.
  const std::vector<Path>& pinned_paths() const { return pinned_; }
  /// All files that the paths name, including those that are no part of the corpus.
  const CorpusFiles& listed() const { return listed_; }
  /// The sae_lens.json of each data set that has one.
  const std::set<Path>& pretokenizer_metadata() const { return metadata_; }

 private:
  struct Entry {
    /// Null for a file on this machine.
    HubDataSet* data_set;
    Path name;
  };

  bool downloads_;
  CorpusFiles listed_;
  std::vector<Path> pinned_;
  std::set<Path> metadata_;
  std::deque<HubDataSet> data_sets_;
  std::deque<Entry> waiting_;
};

}  // namespace mechgraph
