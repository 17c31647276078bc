#pragma once

#include "engine/codes/dictionary_scores.hpp"
#include "features/pipeline/health.hpp"
#include "features/pipeline/rival_hooks.hpp"
#include "load/corpus/corpus.hpp"

// The bar for a weak dictionary from `train` is 0.8 times the figure that it reached then. The usual share is measured
// on the spot where `sae.hook` or `sae.scale` contradicts the files. One layer of a cross-layer transcoder is checked
// only for its L0.
//
// The evidence for the low bar of a sublayer: SAELens's registry records an explained variance under 0.5 for 19
// dictionaries. Four are of gpt2-small-mlp-tm (0.22 to 0.49), which most likely do explain that little. Twelve are of
// gpt2-small-hook-z-kk (-7.55 to 0.43), where its formula takes a ratio for each head apart. Three are of
// gemma-2b-res-jb, of which two lack the scale of their inputs. Dictionaries of ours for GPT-2's block 5 explain 0.357
// of `hook_z` and 0.267 of `hook_mlp_out`, and -1.05 and 0.146 at the block before. So a wrong hook of an MLP comes
// close to a right one, and the low bar needs the rival hooks.

namespace mechgraph {

inline constexpr Index health_sample_tokens = 2048;

enum class HealthRule {
  binding,   ///< a failure is refused
  advisory,  ///< a failure is only told, as under --sae.check false
  passed,    ///< a run has passed the check with the same files and options, so it is not repeated
};

/// The rule for a value of `sae.check`.
inline HealthRule health_rule(std::optional<bool> check) {
  return check.value_or(true) ? HealthRule::binding : HealthRule::advisory;
}

/// A dictionary that is about to be fed. It must outlive whatever is given this.
struct DictionaryUse {
  const PretrainedDictionary* dictionary;
  HealthRule rule = HealthRule::binding;
};

/// Tells a dictionary that is fed wrongly from one that only meets unusual text. The first fails on plain English and
/// on the corpus alike. Not collective.
class HealthCheck {
 public:
  /// Finds out how the dictionary usually does. Where an option replaces the hook or the scale of its files, that
  /// loads it as the files say, so call this before the weights are loaded for the job. `english` is `plain_english`,
  /// and `corpus` is null for a job without one.
  HealthCheck(DictionaryUse use, const Ragged<TokenId>& english, const Corpus* corpus, const PassPlan& plan);

  /// `on_english` are the dictionary's codes on that passage. For a job with a corpus, `on_corpus` gives them on its
  /// first `health_sample_tokens`. With `best_rival`, a weak dictionary of a sublayer can pass.
  Health judge(const Encoded& on_english, const std::function<Encoded()>& on_corpus = {},
               const std::function<HookFit()>& best_rival = {}) const;

 private:
  void measure_as_its_files_say(const Ragged<TokenId>& english, const Corpus* corpus, const PassPlan& plan);
  /// Refuses the dictionary, or warns of it. `faults` says on which texts it failed.
  void report_failure(const std::string& faults, const HealthSample& english, bool has_corpus) const;

  DictionaryUse use_;
  std::optional<TrainingRecord> training_;
  /// What its training reached, unless that failed.
  std::optional<double> recorded_on_english_, recorded_on_corpus_;
  /// The dictionary's own model, where the job runs what may be a fine-tune of it. The record then sets no bar of its
  /// own.
  std::string base_model_;
  /// The recorded figures, or what it reaches when it is fed as its files say.
  std::optional<double> usual_on_english_, usual_on_corpus_;
};

}  // namespace mechgraph
