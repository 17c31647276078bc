#include "features/results/study_settings.hpp"

namespace mechgraph {

Options StudySettings::options() {
  return join({{choices_option("kernel.type", kernels, kernel_names(),
                               "the kernels of baselines, bootstrap, stability and labels"),
                integer_option("bootstrap.resamples", resamples, 2, 100'000, "resamples of the features"),
                integer_option("bootstrap.permutations", permutations, 1, 1'000'000, "permutations of the types"),
                paths_option("labels.path", treebanks,
                             "files of CoNLL-U whose words have labels; by default those of the run's corpus"),
                text_option("labels.field", label_field,
                            "the labels: upos, xpos, lemma, deprel, or a key of FEATS or MISC such as Number")},
               moved.options()});
}

std::string study_fingerprint(const RunReader& run, StudySettings settings) {
  // The release whose studies these are. Change it when a study's method changes.
  constexpr const char* method_version = "0.1.0";
  RunSettings of_run = run.settings;
  return fingerprint_of(run.graphs.fingerprint() + method_version,
                        join({without(settings.options(), {"labels.path", "labels.field"}),
                              fingerprinted_run_options(of_run.analysis_options())}));
}

std::optional<bool> is_study_of(const RunReader& run, const Json& result) {
  if (result.contains("run")) return result["run"] == run.fingerprint();
  return result.value("fingerprint", Json()) == study_fingerprint(run, {}) ? std::optional(true) : std::nullopt;
}

}  // namespace mechgraph
