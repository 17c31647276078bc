#pragma once

#include <map>
#include <memory>

#include "engine/compute/device.hpp"
#include "features/activations/activations.hpp"
#include "features/activations/run_folder.hpp"
#include "features/activations/sources.hpp"
#include "features/inputs/model_text.hpp"
#include "features/kernels/dictionary_map.hpp"
#include "features/results/settings.hpp"
#include "job/output.hpp"

namespace mechgraph {

/// The corpora whose sources a job has traced, so that the members of a set share the work.
using TracedTexts = std::map<std::shared_ptr<const ModelText>, TracedSources>;

/// The stages of a run that add details to its features: sources, profiles, logits and the likeness of neighbours. All
/// calls are collective but where they say otherwise. What it is given must outlive it and its stages.
class DetailStages {
 public:
  DetailStages(const Output& out, const RunSettings& settings, const Activations& activations)
      : comm_(out.comm()), folder_{out.folder()}, settings_(&settings), activations_(&activations) {}

  /// sources.h5, of the corpus that was collected here.
  Stage sources(const std::shared_ptr<const ModelText>& text, TracedTexts& traced) const;
  /// The same file from the run that has collected the activations. None where there is none to take.
  std::vector<Stage> given_sources() const;

  /// profiles.h5, once the graphs are there.
  Stage profiles() const;

  /// logits.h5 and neighbors.h5, once the maps are there. What needs weights that are not on this machine is left out,
  /// with a warning. Only a rank that `has_collected` is sure to have room for them; else the root works alone.
  std::vector<Stage> with_weights(const Device& device, bool has_collected) const;

 private:
  /// The files that show what these stages write, and are outdated with it.
  std::vector<std::string> shown_in() const;
  std::vector<std::string> made_from_sources() const;
  /// The sources.h5 of the run that has collected the activations, which may be this one.
  Path original_sources() const;
  /// The fingerprint of sources.h5. Empty if the file is missing, or describes other activations.
  std::string sources_fingerprint() const;
  std::string graphs_fingerprint() const { return settings_->graphs_fingerprint(activations_->fingerprint()); }
  std::optional<Stage> logits(const RunSettings& origin, const std::shared_ptr<const Decoder>& decoder,
                              const Device& device, bool has_collected) const;
  Stage neighbors(const std::shared_ptr<const Decoder>& decoder) const;

  Communicator comm_;
  RunFolder folder_;
  /// Gives the names within the folder.
  RunFolder names_;
  const RunSettings* settings_;
  const Activations* activations_;
};

}  // namespace mechgraph
