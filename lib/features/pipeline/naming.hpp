#pragma once

#include "features/activations/run_folder.hpp"
#include "features/kernels/map_file.hpp"
#include "features/motifs/motif_file.hpp"
#include "features/results/settings.hpp"
#include "job/output.hpp"

namespace mechgraph {

/// The work of a run that names its features and groups by their motifs. It needs the profiles. All calls are
/// collective. What it is given must outlive it and its stage.
class Naming {
 public:
  Naming(Output& out, const RunSettings& settings, const Activations& activations)
      : out_(&out), comm_(out.comm()), folder_{out.folder()}, settings_(&settings), activations_(&activations) {}

  /// motifs.h5.
  Stage motifs() const;

  /// Once the motifs are there. Names the root's families and clusters, and writes its map.
  void write_named(const Target& target, DictionaryMap map, const std::string& fingerprint) const;
  /// Names a finished map's groups anew, unless that was done from these profiles and motifs.
  void rename(const std::string& kernel, const GraphFile& graphs) const;

 private:
  /// On the root.
  StoredTokenizer find_tokenizer() const;
  NamingFiles name_sources() const;

  Output* out_;
  Communicator comm_;
  RunFolder folder_;
  const RunSettings* settings_;
  const Activations* activations_;
};

}  // namespace mechgraph
