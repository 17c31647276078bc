#pragma once

#include "engine/codes/health.hpp"
#include "engine/codes/spliced_loss.hpp"

namespace mechgraph {

/// A training whose result explains less of the held-out variance has failed. The mean alone explains 0.
inline constexpr double least_useful_variance = 0.05;

/// What a dictionary's codes on a text add up to.
struct CodeScores {
  Index tokens = 0;
  /// How many of `tokens` are left out of the explained variance because of their norm.
  Index outlier_tokens = 0;
  double l0 = 0;
  /// The latents that never fire on this text. On a short text, most of them are rare and not dead.
  Index silent_latents = 0;
  double explained_variance = 0;
};
MECHGRAPH_JSON(CodeScores, tokens, outlier_tokens, l0, silent_latents, explained_variance)

/// The result of `evaluate` for one dictionary. Its scores are those on a sample of the corpus.
struct DictionaryEvaluation : CodeScores {
  std::string dictionary;
  Index corpus_tokens = 0;
  /// The corpus's tokens in rows that were trained on, and so not sampled. Null where those rows are not known.
  Nullable<Index> trained_tokens;
  SplicedScores spliced;
  Health health;
};
MECHGRAPH_JSON_DERIVED(DictionaryEvaluation, CodeScores, dictionary, corpus_tokens, trained_tokens, spliced, health)

/// `metadata.mechgraph` of a trained dictionary's cfg.json.
struct TrainingRecord {
  /// The release of mechgraph.
  std::string version;
  std::string fingerprint;
  std::string corpus;
  /// As train.kind. Older records have none.
  std::optional<std::string> kind;
  Index latents = 0;
  Index training_tokens = 0;
  /// The latents that never fired in the last pass over the training tokens. Null if they were not counted.
  Nullable<Index> dead_latents;
  Index held_out_tokens = 0;
  Index held_out_outliers = 0;
  /// L0, explained variance and the spliced loss are those on the held-out tokens.
  double l0 = 0;
  double explained_variance = 0;
  std::optional<SplicedScores> spliced;
  /// The explained variance on the English passage of the health check.
  std::optional<double> english_explained_variance;

  bool is_useless() const { return explained_variance < least_useful_variance; }
};
MECHGRAPH_JSON(TrainingRecord, version, fingerprint, corpus, kind, latents, training_tokens, dead_latents,
               held_out_tokens, held_out_outliers, l0, explained_variance, spliced, english_explained_variance)

/// The result of `train` for one dictionary.
struct TrainedDictionary : TrainingRecord {
  /// The dictionary's name within its set. Unset if it is in no set.
  std::optional<std::string> name;
};
MECHGRAPH_JSON_DERIVED(TrainedDictionary, TrainingRecord, name)

}  // namespace mechgraph
