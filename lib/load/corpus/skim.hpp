#pragma once

#include "load/corpus/survey.hpp"

namespace mechgraph {

/// Tells how much text a corpus's files hold from their first few MB, for a dry run.
class Skim {
 public:
  /// Both must outlive it. Files may be added to the list. Unless it `stops_early`, it takes every record.
  Skim(const std::vector<Path>& files, const DocumentOptions& options, bool stops_early)
      : files_(&files), options_(&options), stops_early_(stops_early) {}

  /// Gets the records in order. False for the first that is no longer needed.
  bool takes(const DocumentRecord& record);

  /// The bytes of text in the listed files, beyond the records that it took.
  double unread_text() const;
  /// Estimates the bytes of text in another file of the corpus, from its size.
  double text_in(const Path& file, Index bytes) const;

 private:
  /// Sets `end_` and `covered_bytes_` to the end of the file's part that holds this place.
  void end_with_part(Index file, Index position);
  double bytes_of_files(Index count) const;

  const std::vector<Path>* files_;
  const DocumentOptions* options_;
  bool stops_early_;
  bool has_stopped_ = false;
  Index text_bytes_ = 0;
  /// The file and the position at which to stop.
  std::optional<std::pair<Index, Index>> end_;
  /// On the disk, of the records that it took. 0 if that is not known.
  double covered_bytes_ = 0;
};

}  // namespace mechgraph
