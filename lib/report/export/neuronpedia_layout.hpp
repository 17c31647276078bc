#pragma once

#include "report/export/run_export.hpp"

// The exported explanations are the user's name, the descriptions that may be names, and the motif's name, with author
// and scores in their `notes`. They have no embeddings, and the model's sizes are 0, since a run does not know them.
// The keys follow Neuronpedia's database schema and its import code.

namespace mechgraph {

/// How Neuronpedia knows a dictionary, as in gpt2-small/6-res-jb.
struct NeuronpediaId {
  std::string model, source;

  /// The id that is `given`, in which * stands for the run's layer; else the run's own. Refuses a run that has none.
  static NeuronpediaId of(const RunReader& run, const std::string& given);
  /// The source without its layer.
  std::string source_set() const;
};

/// Collective. Writes the folder that Neuronpedia's exports have for one source.
void write_neuronpedia_layout(Output& out, const RunExport& source, const NeuronpediaId& id);

}  // namespace mechgraph
