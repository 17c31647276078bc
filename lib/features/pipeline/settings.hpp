#pragma once

#include "features/dictionary/locate.hpp"
#include "features/graphs/settings.hpp"
#include "features/kernels/dictionary_map.hpp"
#include "model/device.hpp"
#include "text/corpus.hpp"

namespace mechgraph {

/// All that decides the results of `run` and `collect`.
struct RunSettings {
  Index seed = 42;
  ComputeSettings compute;
  ModelSettings model;
  DictionarySettings dictionary;
  CorpusSettings corpus;
  /// In place of model, dictionary and corpus.
  Path activations;
  SelectSettings select;
  GraphSettings graph;
  KernelSettings kernel;
  ClusterSettings cluster;

  Options options();
  /// Refuses options that contradict each other.
  void check() const;
  /// The text of config.ini. Device and threads are left out, so that it runs anywhere.
  std::string as_config() const;
  MapRecipe map_recipe(const std::string& kernel_name) const;
};

}  // namespace mechgraph
