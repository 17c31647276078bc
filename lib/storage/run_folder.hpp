#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

// What a command's results are, as its ledger and its summary.json say.
inline constexpr const char* run_format = "mechgraph.run";
inline constexpr const char* dictionary_format = "mechgraph.dictionary";
inline constexpr const char* circuits_format = "mechgraph.circuits";
inline constexpr const char* circuit_studies_format = "mechgraph.circuit-studies";
inline constexpr const char* effects_format = "mechgraph.effects";
inline constexpr const char* explained_format = "mechgraph.explained";
inline constexpr const char* attributions_format = "mechgraph.attributions";
inline constexpr const char* sweep_format = "mechgraph.sweep";
inline constexpr const char* corpus_format = "mechgraph.corpus";

/// Where a folder of results keeps what. docs/files.md describes each file. With no `root`, the paths are the names
/// that `Output` takes.
struct RunFolder {
  static constexpr const char* config_file = "config.ini";
  static constexpr const char* summary_file = "summary.json";
  static constexpr const char* report_folder = "report";
  /// All that a killed job may have left a temporary file in.
  static constexpr std::array written_folders{
      ".",      "activations", "importing",     "maps",        "studies",        "studies/python/activations",
      "pieces", "report",      "report/assets", "report/data", "report/figures", "assets",
      "data",   "figures",     "comparisons",   "features"};

  Path root;

  Path config() const { return root / config_file; }
  Path activations() const { return root / "activations"; }
  Path graphs() const { return root / "graphs.h5"; }
  Path sources() const { return root / "sources.h5"; }
  Path profiles() const { return root / "profiles.h5"; }
  Path logits() const { return root / "logits.h5"; }
  Path neighbors() const { return root / "neighbors.h5"; }
  /// The user's, and what mechgraph remembers of them.
  Path given_names() const { return root / "names.csv"; }
  Path name_record() const { return root / "names.json"; }
  Path maps() const { return root / "maps"; }
  Path map(const std::string& kernel) const { return maps() / (kernel + ".h5"); }
  Path features() const { return root / "features.csv"; }
  Path families() const { return root / "families.csv"; }
  Path studies() const { return root / "studies"; }
  Path comparisons() const { return root / "comparisons"; }
  Path explanations() const { return root / "explanations.json"; }
  Path summary() const { return root / summary_file; }
  Path report() const { return root / report_folder; }
  Path report_page() const { return report() / "index.html"; }

  /// The HDF5 files that lie in the folder itself.
  std::vector<Path> data_files() const { return {sources(), graphs(), profiles(), logits(), neighbors()}; }
  /// What is made from the maps, in the order in which it is to go.
  std::vector<std::string> made_from_maps() const {
    return {summary(), report_page(), report(), features(), families(), studies(), neighbors()};
  }
  /// The same, and the maps, the graphs and all else that is made from the graphs.
  std::vector<std::string> made_from_activations() const;

  /// The `format` in summary.json, which tells what command wrote the folder. Empty if there is none.
  std::string summary_format() const;
};

}  // namespace mechgraph
