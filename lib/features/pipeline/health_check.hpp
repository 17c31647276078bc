#pragma once

#include "compute/device.hpp"
#include "features/inputs/model_text.hpp"
#include "features/pipeline/health.hpp"

namespace mechgraph {

inline constexpr Index health_sample_tokens = 2048;

/// Tells a dictionary that is fed wrongly from one that only meets unusual text. The first fails on plain English and
/// on the corpus alike. Not collective.
class HealthCheck {
 public:
  /// Finds out how the dictionary usually does. Where an option replaces the hook or the scale of its files, that
  /// loads it as the files say, so call this before the weights are loaded for the job. The arguments must outlive it.
  HealthCheck(const PretrainedDictionary& dictionary, const ModelText& text, const Device& device);

  /// Returns `health` of summary.json. `on_english` are the dictionary's codes on `plain_english`, and `on_corpus`
  /// gives them on the corpus's first `health_sample_tokens`. A failure is refused if `is_binding`, and else only told.
  Json judge(const Encoded& on_english, const std::function<Encoded()>& on_corpus, bool is_binding) const;

 private:
  void measure_as_its_files_say(const Device& device);

  const PretrainedDictionary* dictionary_;
  const ModelText* text_;
  std::optional<double> usual_on_english_, usual_on_corpus_;
};

}  // namespace mechgraph
