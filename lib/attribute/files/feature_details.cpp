#include "attribute/files/feature_details.hpp"

#include "features/results/logit_file.hpp"

namespace mechgraph {
namespace {

constexpr Index top_examples = 8;

std::vector<std::string> texts_of(const std::vector<TokenId>& tokens, const Vocabulary& vocabulary) {
  std::vector<std::string> texts(tokens.size());
  std::ranges::transform(tokens, texts.begin(), [&](TokenId token) { return vocabulary.text(token); });
  return texts;
}

Json example_list(const std::string& name, const std::vector<DescribedContext>& contexts,
                  const Vocabulary& vocabulary) {
  Json examples = Json::array();
  for (const DescribedContext& context : contexts) {
    examples.push_back({{"tokens", texts_of(context.tokens, vocabulary)},
                        {"tokens_acts_list", context.activations},
                        {"train_token_ind", context.center},
                        {"is_repeated_datapoint", false}});
  }
  return {{"quantile_name", name}, {"examples", examples}};
}

/// Estimates percentiles as if the activations were evenly spread within each interval.
std::vector<double> percentiles_of(const Profile& profile) {
  std::vector<double> values;
  Index below = 0;
  for (Index i = 0; i < interval_count; ++i) {
    const Index count = profile.intervals.at(i).count;
    while (count > 0 && (std::ssize(values) + 1) * profile.count <= 100 * (below + count)) {
      const double rank = (std::ssize(values) + 1) * profile.count / 100.0;
      values.push_back(profile.highest * (i + (rank - below) / count) / interval_count);
    }
    below += count;
  }
  return values;
}

}  // namespace

Json feature_details(const RunReader& run, std::optional<ContextDescriber>& contexts, const std::string& transcoder,
                     FeatureId feature) {
  const Profile profile = run.profiles.value().read(feature);
  Json json{
      {"transcoder_id", transcoder},
      {"index", feature},
      {"examples_quantiles", Json::array()},
      {"top_logits", Json::array()},
      {"bottom_logits", Json::array()},
      {"act_min", 0.0},
      {"act_max", profile.highest},
      {"quantile_values", percentiles_of(profile)},
      {"activation_frequency", static_cast<double>(profile.count) / (run.summary.tokens - run.summary.masked_tokens)}};
  for (const Interval& interval : profile.intervals) json["histogram"].push_back(interval.count);
  Json& lists = json["examples_quantiles"];
  if (std::ranges::binary_search(run.feature_ids, feature)) {
    const Range row{run.row_of(feature), run.row_of(feature) + 1};
    if (const std::optional<ExtremeLogits> logits = read_logits(run.folder.logits(), row)) {
      json.update({{"top_logits", texts_of(logits->top.tokens, run.vocabulary)},
                   {"bottom_logits", texts_of(logits->bottom.tokens, run.vocabulary)}});
    }
    if (contexts) {
      const FeatureGraph graph = run.graphs.read(row, {.events = true}).front();
      lists.push_back(example_list("Top activations", contexts->strongest(graph, top_examples), run.vocabulary));
    }
  }
  for (Index i = interval_count - 1; i >= 0 && contexts; --i) {
    std::vector<DescribedContext> drawn;
    for (const Event& event : profile.intervals.at(i).drawn) drawn.push_back(contexts->describe(feature, event));
    const double step = double{profile.highest} / interval_count;
    if (!drawn.empty())
      lists.push_back(
          example_list(fmt::format("From {:.3g} to {:.3g}", step * i, step * (i + 1)), drawn, run.vocabulary));
  }
  return json;
}

}  // namespace mechgraph
