#pragma once

#include <string>

#include "engine/codes/codes.hpp"
#include "features/activations/manifest.hpp"
#include "features/activations/pace.hpp"
#include "job/output.hpp"
#include "load/corpus/corpus.hpp"

namespace mechgraph {

/// The activations in `folder`, which is within the output. They are foreign unless they have this fingerprint.
CostlyFiles costly_activations(const Path& folder, std::string fingerprint, std::string if_foreign);

/// The stage that `collect` makes. Not collective: only on the root does it name the parts.
Stage collection_stage(const Output& out, const Path& folder, const std::string& fingerprint);

/// One dictionary's activations.
struct CollectionPlan {
  Output* out;
  /// Relative to the folder of `out`.
  Path folder;
  std::string fingerprint;
  Index d_sae = 0;
  /// `inputs` and `health` go into the manifest.
  RunInputs inputs;
  std::optional<Health> health;
  /// The dictionary's number for the EncodeFunction.
  Index member = 0;
};

/// Collective. Encodes the corpus once for all plans. Each continues after the parts that an earlier attempt finished,
/// on any number of ranks and among any other dictionaries. `Output::due` has found each plan's stage due.
/// Asked to stop, it ends and writes the round first.
void collect(const std::vector<CollectionPlan>& plans, const Corpus& corpus, const Tokenizer& tokenizer,
             const EncodeFunction& encode, const Pace& pace);

}  // namespace mechgraph
