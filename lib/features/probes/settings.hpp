#pragma once

#include "base/options.hpp"

namespace mechgraph {

struct ProbeSettings {
  /// Labelled files, and folders of them.
  std::vector<Path> paths;
  std::vector<Index> ks{1, 4, 16};
  std::string text_field = "auto", label_field = "auto";
  /// Runs, or sets of them, that name the features.
  std::vector<Path> runs;

  Options options() {
    return {
        paths_option("probes", paths, "labelled files, or folders of them, on which to score sparse probes"),
        integers_option("probes.k", ks, 1, 512, "the numbers of features that a probe may read"),
        text_option("probes.text-field", text_field,
                    "those files' field with the text; auto is prompt, or as in a corpus"),
        text_option("probes.label-field", label_field, "their field with the label; auto is target or label"),
        paths_option("run", runs, "a run of a dictionary, or a set of runs, by which to name the probes' features")};
  }
};

}  // namespace mechgraph
