#pragma once

#include "features/results/study_settings.hpp"
#include "features/studies/results/results.hpp"

namespace mechgraph {

/// The paper's kernel, and then those of the named ones that read graphs.
std::vector<const GraphKernel*> graph_kernels(const std::vector<std::string>& names);

/// A finished run, as every study reads it.
class StudiedRun {
 public:
  /// Collective. Opens `output`, which is the run's folder.
  StudiedRun(Output& output, StudySettings study_settings);

  /// Collective. Reads the dictionary's decoder once. Without it, the header's `omitted` says why.
  bool find_dictionary(StudyHeader& header);
  /// Collective. The kernels of `settings.kernels` that can be computed, with the paper's always first.
  std::vector<const GraphKernel*> chosen_kernels(StudyHeader& header);
  /// Collective. Refuses activations that are not those of the graphs.
  Activations activations() const;

  /// Collective. The kernel's feature map of all ranks' graphs.
  FeatureMap map(const GraphKernel& kernel, const std::vector<FeatureGraph>& graphs) const {
    return comm.all_gather(kernel.map_all(graphs, inputs));
  }
  Labels types_of(const std::vector<FeatureGraph>& graphs) const;

  // These three embed and cluster with the run's options.
  Points embed(const Kernel& kernel) const;
  Labels cluster(const Points& points, Index seed) const;
  Labels cluster(const GraphKernel& kernel, const FeatureMap& map) const;

  /// NaN where the tokens have no text, and so no types.
  double if_typed(double value) const { return run.vocabulary.is_known() ? value : NAN; }

  Output* out;
  Communicator comm;
  StudySettings settings;
  RunReader run;
  /// The run's settings, with the model and dictionary as far as they are known.
  RunSettings origin;
  KernelInputs inputs;
  /// This rank's block of the graphs.
  std::vector<FeatureGraph> mine;
  /// Each feature's TokenType.
  Labels types;

 private:
  /// Why the dictionary cannot be read. Empty if it can.
  std::string omitted_;
};

}  // namespace mechgraph
