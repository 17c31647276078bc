#pragma once

#include "base/compute_settings.hpp"
#include "engine/recipe/config.hpp"
#include "engine/spec/model_settings.hpp"
#include "load/corpus/corpus_settings.hpp"

namespace mechgraph {

/// For one dictionary.
struct TrainerSettings {
  /// `topk`, `batchtopk` or `matryoshka`. Empty until the hooks are known, which decide the default.
  std::string kind;
  Index latents = 4096;
  Index k = 32;
  Index batch = 1024;
  Index min_steps = 100;
  double learning_rate = 1.5e-3;
  Index passes = 2;
  Index buffer_tokens = 262'144;
  /// Unset means none.
  std::optional<bool> skip;

  Options options();
  /// `batch`, or less if a corpus of `tokens` tokens would then give fewer than `min_steps`.
  Index batch_for(Index tokens) const;
};

struct TrainSettings {
  Index seed = 42;
  ComputeSettings compute;
  ModelSettings model;
  InputSettings input{.context_size = 128, .prepend_bos = true};
  /// Each gives a dictionary, and may have a range, as in blocks.{0..11}.hook_resid_post. `input` has none.
  std::vector<std::string> hooks;
  CorpusSettings corpus;
  /// There is a dictionary for each hook, kind, width and k. Of `trainer`, those three are not used.
  std::vector<std::string> kinds;
  std::vector<Index> widths{TrainerSettings().latents}, ks{TrainerSettings().k};
  TrainerSettings trainer;
  Index checkpoint_steps = 500;
  Index loss_tokens = 4096;

  Options options();
  /// The options that say how to train one dictionary, not on what.
  Options method_options();
  /// With the ranges written out.
  std::vector<std::string> each_hook() const;
  /// The dictionaries of each hook. Refuses what cannot be trained.
  std::vector<TrainerSettings> each_trainer() const;
  /// A dictionary's name within the set, made of the settings that vary. Empty if one dictionary is asked for.
  std::string member_name(const std::string& hook, const TrainerSettings& member) const;
};

}  // namespace mechgraph
