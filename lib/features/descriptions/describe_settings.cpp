#include "features/descriptions/describe_settings.hpp"

#include "features/descriptions/judging.hpp"

namespace mechgraph {

Options DescribeSettings::options() {
  return join(
      {chat.options(),
       {required(text_option("llm", llm, "the language model that writes the descriptions, as the server names it")),
        text_option("judge", judge, "the one that scores them; by default the same")},
       choice.options(),
       {flag_option("without-motif", without_motif, "only features that have no motif"),
        integer_option("count", count, 1, max_features, "all", "only this number of those, drawn by the run's seed"),
        flag_option("imported", imported, "write nothing, and score the imported explanations"),
        integer_option("describe.examples", sizes.examples, 1, 200, "windows to write a description from"),
        integer_option(
            "describe.tests", sizes.tests, 0, 200,
            "held-out windows in which the feature fires, and as many in which it does not; 0 scores nothing"),
        integer_option("describe.window", sizes.window, 4, 256, "tokens in a window"),
        integer_option("describe.batch", batch, 1, 100, "windows that the judge gets in one request"),
        flag_option("again", again, "replace what these models have made of another text, or with other options"),
        flag_option("dry-run", dry_run, "send nothing: count the requests, and print the first")}});
}

void DescribeSettings::check() const {
  if (sizes.tests < least_test_windows && (sizes.tests > 0 || imported))
    bad_input("--describe.tests must be at least {}, or no description could beat chance", least_test_windows);
}

std::string DescribeSettings::writing_fingerprint(const RunReader& run) const {
  const Json inputs{run.summary.activations_checksum, run.settings.seed, sizes.examples, sizes.window};
  return fingerprint_of(inputs.dump(), {}).substr(0, 12);
}

std::string DescribeSettings::scoring_fingerprint(const RunReader& run) const {
  return fingerprint_of(Json{writing_fingerprint(run), sizes.tests, batch}.dump(), {}).substr(0, 12);
}

std::vector<FeatureId> DescribeSettings::chosen_features(const RunReader& run, bool is_member) const {
  std::vector<FeatureId> features = subset(run.feature_ids, choice.rows(run, is_member));
  if (without_motif) {
    if (!run.motifs) bad_input("--without-motif would choose every feature. {}", run.how_to_add("motifs"));
    const std::vector<std::string> names = run.motifs->names();
    std::erase_if(features, [&](FeatureId feature) { return !names.at(feature).empty(); });
  }
  if (imported)
    std::erase_if(features, [&](FeatureId feature) {
      return std::ranges::none_of(run.descriptions.of(feature), &Description::is_imported);
    });
  if (!count || *count >= std::ssize(features)) return features;
  // So that a higher count has all the features of a lower one.
  std::ranges::nth_element(features, features.begin() + *count, {},
                           [&](FeatureId feature) { return Random(run.settings.seed, "described", feature).bits(); });
  features.resize(*count);
  std::ranges::sort(features);
  return features;
}

}  // namespace mechgraph
