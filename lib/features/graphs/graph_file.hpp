#pragma once

#include <functional>
#include <string>
#include <vector>

#include "features/graphs/build.hpp"
#include "storage/hdf5_reader.hpp"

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
  /// Empty when the activations had none.
  std::vector<std::string> vocabulary() const { return file_.read_texts("vocabulary"); }

  std::vector<FeatureGraph> read(Range rows) const;
  FeatureGraph read(Index row) const { return read({row, row + 1}).front(); }
  /// With only their ids and events.
  std::vector<FeatureGraph> read_events(Range rows) const;
  /// By feature id: the value of its strongest event, or 0 without a graph.
  std::vector<float> peaks() const;

  /// Visits those rows a bounded number at a time.
  void for_each_batch(Range rows, const std::function<void(const std::vector<FeatureGraph>&)>& visit) const;

 private:
  Hdf5Reader file_;
};

}  // namespace mechgraph
