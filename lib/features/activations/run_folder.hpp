#pragma once

#include "job/folder.hpp"

namespace mechgraph {

/// Where a run keeps what. docs/files.md describes each file.
struct RunFolder : ResultFolder {
  Path activations() const { return root / "activations"; }
  Path graphs() const { return root / "graphs.h5"; }
  Path sources() const { return root / "sources.h5"; }
  Path profiles() const { return root / "profiles.h5"; }
  Path motifs() const { return root / "motifs.h5"; }
  Path logits() const { return root / "logits.h5"; }
  Path lens() const { return root / "lens.h5"; }
  Path lens_trial() const { return root / "lens.json"; }
  Path neighbors() const { return root / "neighbors.h5"; }
  /// The user's names, and the members that each named family had.
  Path given_names() const { return root / "names.csv"; }
  Path name_record() const { return root / "names.json"; }
  Path maps() const { return root / "maps"; }
  Path map(const std::string& kernel) const { return maps() / (kernel + ".h5"); }
  Path features() const { return root / "features.csv"; }
  Path families() const { return root / "families.csv"; }
  Path studies() const { return root / "studies"; }
  Path comparisons() const { return root / "comparisons"; }
  Path explanations() const { return root / "explanations.json"; }
  Path descriptions() const { return root / "descriptions.json"; }

  /// The HDF5 files that lie in the folder itself.
  std::vector<Path> data_files() const { return {sources(), graphs(), profiles(), motifs(), logits(), neighbors()}; }
  /// What is made from the maps, in the order in which it is removed.
  std::vector<std::string> made_from_maps() const {
    return {summary(), report_page(), report(), features(), families(), studies(), neighbors()};
  }
  /// `made_from_maps`, and then the maps, the graphs and all else that is made from the graphs.
  std::vector<std::string> made_from_graphs() const {
    std::vector<std::string> names = made_from_maps();
    names.insert(names.end(), {maps(), logits(), profiles(), graphs()});
    return names;
  }
};

}  // namespace mechgraph
