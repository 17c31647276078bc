#pragma once

#include <functional>
#include <string>
#include <vector>

#include "features/graphs/build.hpp"
#include "job/storage/hdf5_reader.hpp"

namespace mechgraph {

inline constexpr const char* graphs_format = "mechgraph.graphs";

/// Collective. With the vocabulary in it, the file can be read without the activations.
void write_graphs(const Communicator& comm, const Target& target, const BuiltGraphs& graphs,
                  const std::vector<std::string>& vocabulary, const std::string& fingerprint);

/// A finished graphs.h5. No call is collective.
class GraphFile {
 public:
  explicit GraphFile(const Path& path) : file_(path, graphs_format) {}

  Index size() const { return file_.length("feature_ids"); }
  std::string fingerprint() const { return file_.text_attribute("fingerprint").value_or(""); }
  std::vector<FeatureId> feature_ids() const { return file_.read<FeatureId>("feature_ids"); }
  std::vector<Verdict> verdicts() const;
  Index dictionary_size() const { return file_.length("selection"); }
  std::vector<Index> event_offsets() const { return file_.read_offsets("event_offsets", {0, size()}); }
  /// Empty if the activations had no vocabulary.
  std::vector<std::string> vocabulary() const { return file_.read_texts("vocabulary"); }

  std::vector<FeatureGraph> read(Range rows, GraphLists lists = all_lists) const;
  FeatureGraph read(Index row) const { return read(Range{row, row + 1}).front(); }
  /// By feature id: the value of its strongest event, or 0 without a graph.
  std::vector<float> peaks() const;

  /// `for_each_batch` visits the graphs at `rows`, a bounded number at a time.
  using BatchVisitor = std::function<void(std::vector<FeatureGraph>)>;
  void for_each_batch(Range rows, GraphLists lists, const BatchVisitor& visit) const;

 private:
  Hdf5Reader file_;
};

}  // namespace mechgraph
