#pragma once

#include "base/compute_settings.hpp"
#include "engine/recipe/dictionary_settings.hpp"
#include "engine/spec/model_settings.hpp"
#include "features/graphs/settings.hpp"
#include "features/kernels/dictionary_map.hpp"
#include "features/motifs/settings.hpp"
#include "io/ini.hpp"
#include "job/migrate/configs.hpp"
#include "load/corpus/corpus.hpp"

namespace mechgraph {

/// The option that says whether a report quotes the corpus's text.
Option report_text_option(std::optional<bool>& has_text);

struct RunSettings {
  Index seed = 42;
  ComputeSettings compute;
  ModelSettings model;
  DictionarySettings dictionary;
  CorpusSettings corpus;
  /// Whether a failed health check stops the run. Unset means that it does.
  std::optional<bool> health_check;
  /// Unset means that a report has text, unless the one that it replaces had none.
  std::optional<bool> report_text;
  /// A folder of activations, in place of model, dictionary and corpus.
  Path activations;
  /// Changes where the parts are cut, and nothing else.
  std::optional<Index> round_tokens;
  SelectSettings select;
  GraphSettings graph;
  KernelSettings kernel;
  ClusterSettings cluster;
  FamilySettings family;
  MotifSettings motif;
  Origins origins;

  /// From a config.ini that `as_config` wrote.
  static RunSettings read(const Path& config);

  Options options();
  /// The options that decide the activations.
  Options source_options();
  /// The options that act on finished activations.
  Options analysis_options();
  /// Copies all that decides the activations from another run's settings.
  void take_source_from(const RunSettings& other);

  /// Refuses options that contradict each other.
  void check() const;
  /// The text of config.ini. Device, threads and memory are left out, so that it runs anywhere.
  std::string as_config() const;
  std::string graphs_fingerprint(const std::string& activations_fingerprint) const;
  std::string motifs_fingerprint(const std::string& activations_fingerprint) const;
  /// The files of the corpus or of the activations.
  std::vector<Path> input_files() const;

  MapRecipe map_recipe(const std::string& kernel_name, std::shared_ptr<const Decoder> decoder = {}) const {
    return {&find_kernel(kernel_name), {graph, kernel, seed, std::move(decoder)}, cluster, family};
  }

  bool reads_decoder() const {
    return std::ranges::any_of(kernel.types,
                               [](const auto& name) { return find_kernel(name).reads == GraphKernel::Reads::decoder; });
  }
  /// The kernels' inputs, without a decoder.
  KernelInputs kernel_inputs() const { return {graph, kernel, seed}; }
};

/// Where a finished run's model and dictionary are now, for a command that needs their weights.
struct MovedWeights {
  std::string model, dictionary;

  Options options();
};

}  // namespace mechgraph
