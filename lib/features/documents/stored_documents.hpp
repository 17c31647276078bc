#pragma once

#include "features/activations/activations.hpp"
#include "features/results/run_reader.hpp"

namespace mechgraph {

/// The documents of a run with their labels and activations. `collect` alone is enough for that. Every rank has the
/// same object.
struct StoredDocuments {
  /// Collective. Refuses a folder in which neither `run` nor `collect` has ended.
  StoredDocuments(const Communicator& comm, const Path& root);

  Index count() const { return std::ssize(sources.numbers); }
  Range positions(Index document) const { return {sources.positions[document], sources.positions[document + 1]}; }
  /// By field: a label's id, or -1.
  std::span<const std::int32_t> labels(Index document) const {
    return std::span(sources.labels).subspan(document * table.fields.size(), table.fields.size());
  }
  /// A rank's documents. The ranks have about as many tokens each.
  Range share(const Communicator& comm) const;
  /// The files whose permissions a result with their text must keep.
  std::vector<Path> texts() const;

  RunFolder folder;
  /// Unset after `collect` alone.
  std::optional<RunReader> run;
  Activations activations;
  Vocabulary vocabulary;
  /// Activations from elsewhere have no such file and no labels, and their documents are numbered through.
  mutable std::optional<SourceFile> source_file;
  LabelTable table;
  Sources sources;
};

}  // namespace mechgraph
