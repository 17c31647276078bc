#pragma once

#include <string>
#include <vector>

#include "features/graphs/vocabulary.hpp"
#include "features/kernels/dictionary_map.hpp"
#include "storage/run_folder.hpp"

namespace mechgraph {

/// A run's finished graphs and maps, read back. Not collective.
struct RunResults {
  struct Map {
    std::string kernel;
    DictionaryMap map;
    /// Means nothing without a known vocabulary.
    Purity purity;
  };

  RunResults(const RunFolder& folder, const std::vector<std::string>& kernels);

  /// The map whose families stand for the run.
  const Map& main_map() const;

  GraphFile graphs;
  Vocabulary vocabulary;
  /// Each feature's TokenType.
  Labels types;
  std::vector<Map> maps;
};

}  // namespace mechgraph
