#pragma once

#include <optional>

#include "engine/codes/codes.hpp"
#include "engine/codes/health.hpp"
#include "load/dictionaries/locate.hpp"

namespace mechgraph {

/// How a dictionary does on some text.
struct HealthSample {
  /// `usual` is the explained variance that it is known to reach on such text, when it is fed rightly.
  HealthSample(const Encoded& encoded, const DictionaryConfig& config, std::optional<double> usual);

  /// Why this suggests a wrong input; empty if it does not.
  std::string fault(double least_explained) const;
  /// False for a text that is too short or too even to say anything.
  bool is_telling() const;
  /// Whether it explains just what was `recorded` on the same text, which it does only when it is fed the same.
  bool repeats(double recorded) const;
  /// Such as "L0 32.0 and explained variance 0.812".
  std::string describe() const;

  HealthFigures figures;
  std::optional<double> usual_explained_variance;
  /// The root mean square length of what the dictionary predicts.
  double input_length;
  /// Enough active features can reconstruct anything.
  bool is_dense;
};

/// The options that contradict the dictionary's files. May be empty.
std::string describe_overrides(const PretrainedDictionary& dictionary);

/// A line for each setting that decides the dictionary's input, with its value and where that came from.
std::string describe_input(const PretrainedDictionary& dictionary, const HealthSample& sample);

}  // namespace mechgraph
