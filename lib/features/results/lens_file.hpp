#pragma once

#include <optional>

#include "features/activations/run_folder.hpp"
#include "features/activations/run_inputs.hpp"
#include "job/document/document.hpp"
#include "job/storage/hdf5_reader.hpp"

// A run's Jacobian lens: lens.h5 has the matrices, and lens.json says how well they predict.

namespace mechgraph {

inline constexpr const char* lens_format = "mechgraph.lens";
inline constexpr const char* lens_trial_format = "mechgraph.lens-trial";

/// How well a lens predicts what ablating a feature does to the logits, in the mean over some features.
struct LensScores {
  /// Over the vocabulary, with the feature's own effect, and as a control with another feature's.
  double correlation = 0, shuffled = 0;
  /// The share of the ten tokens that the feature truly promotes most, among the lens's ten.
  double top_ten = 0;
};
MECHGRAPH_JSON(LensScores, correlation, shuffled, top_ten)

/// lens.json
struct LensTrial {
  std::string format = lens_trial_format;
  Index version = format_version;
  /// Its own; that of lens.h5; and the `lens_identity` of its run.
  std::string fingerprint, lens_fingerprint, identity;
  std::string hook;
  /// The texts that the lens was fitted on, and the features that were ablated.
  Index texts = 0, features = 0;
  LensScores logit, jacobian;
  /// The standard error of the difference between the two correlations.
  double standard_error = 0;
  /// "jacobian" if that leads by two standard errors, and else "logit".
  std::string better;
};
MECHGRAPH_JSON(LensTrial, format, version, fingerprint, lens_fingerprint, identity, hook, texts, features, logit,
               jacobian, standard_error, better)

Document lens_document(const LensTrial& trial);

/// What a lens and its trial hold for: a model, a dictionary and a hook. Activations from elsewhere are known only by
/// their `checksum`.
std::string lens_identity(const RunInputs& inputs, const std::string& checksum);

/// A finished lens. No call is collective.
class LensFile {
 public:
  /// None unless the run has both files, made together and for that `identity`.
  static std::optional<LensFile> open(const RunFolder& folder, const std::string& identity);
  /// The same, but also none where the logit lens has done as well.
  static std::optional<LensFile> open_if_better(const RunFolder& folder, const std::string& identity);

  const LensTrial& trial() const { return trial_; }
  bool has(const std::string& hook) const { return file_.has(hook); }
  /// A hook's matrix, or a centre, flattened. Refuses another shape.
  std::vector<float> read(const std::string& dataset, const Shape& shape) const;

  /// The dataset with the mean activations at a hook, or in the `last_stream`.
  static std::string centre_of(const std::string& hook) { return hook + ".centre"; }
  static constexpr const char* last_stream = "last";

 private:
  LensFile(const Path& path, LensTrial trial) : file_(path, lens_format), trial_(std::move(trial)) {}

  Hdf5Reader file_;
  LensTrial trial_;
};

}  // namespace mechgraph
