#include "live/steering/steered_features.hpp"

#include <ATen/ops/linalg_vector_norm.h>

#include "base/strings.hpp"
#include "features/results/logit_file.hpp"

namespace mechgraph {
namespace {

SteeredThing steered_feature(LiveRun& run, Index number) {
  const FeatureId feature = run.checked_feature(number);
  if (run.highest()[feature] <= 0)
    bad_input("the run knows no activation of feature {}, and strengths are counted in its highest", feature);
  return {.kind = "feature", .number = number, .name = run.reader().name_of(feature).or_null(), .features = {feature}};
}

SteeredThing steered_family(LiveRun& run, Index number) {
  const Families& families = run.catalog().map().families;
  if (number < 0 || number >= families.size())
    bad_input("there is no family {}: {}", number, numbers_in_use(families.size()));
  SteeredThing thing{.kind = "family", .number = number, .name = families.names[number]};
  for (std::size_t row = 0; row < families.labels.size(); ++row) {
    if (families.labels[row] == number) thing.features.push_back(run.reader().feature_ids[row]);
  }
  return thing;
}

void add_promoted(const RunReader& run, const std::vector<Index>& features, std::set<TokenId>& tokens) {
  for (const Index feature : features) {
    if (!std::ranges::binary_search(run.feature_ids, feature)) continue;
    const Index row = run.row_of(feature);
    if (const std::optional<ExtremeLogits> logits = read_logits(run.folder.logits(), {row, row + 1}))
      tokens.insert(logits->top.tokens.begin(), logits->top.tokens.end());
  }
}

}  // namespace

SteeredFeatures::SteeredFeatures(LiveModel& model, const SteerSettings& settings) {
  settings.check();
  const auto add = [&](const std::string& asked, const char* option, SteeredThing (*look_up)(LiveRun&, Index)) {
    const std::size_t colon = asked.rfind(':');
    const std::optional<Index> number = parse_integer(trim(std::string_view(asked).substr(colon + 1)));
    if (!number) bad_input("--{} {}: expected a number, or in a set MEMBER:NUMBER", option, asked);
    const Index place =
        model.place_of(colon == std::string::npos ? "" : trim(std::string_view(asked).substr(0, colon)));
    LiveRun& run = model.runs()[place];
    SteeredThing thing = look_up(run, *number);
    if (!run.name().empty()) thing.member = run.name();
    for (std::size_t i = 0; i < things.size(); ++i) {
      if (places[i] == place && things[i].features == thing.features) return;
    }
    if (settings.has_controls) add_promoted(run.reader(), thing.features, promoted);
    things.push_back(std::move(thing));
    places.push_back(place);
  };
  for (const std::string& asked : settings.features) add(asked, "feature", steered_feature);
  for (const std::string& asked : settings.families) add(asked, "family", steered_family);
  const RunModel& weights = model.model_of(places.front());
  for (const Index place : places) {
    const RunModel::Member* member = weights.find(place);
    if (member == nullptr)
      bad_input("{} and {} differ in their model or in how it reads text, so they cannot be steered together",
                model.runs()[places.front()].name(), model.runs()[place].name());
    require_steerable(member->dictionary);
  }
}

std::vector<Index> SteeredFeatures::runs() const {
  const std::set<Index> distinct(places.begin(), places.end());
  return {distinct.begin(), distinct.end()};
}

std::vector<Index> SteeredFeatures::features_of(Index run) const {
  std::set<Index> all;
  for (std::size_t i = 0; i < things.size(); ++i) {
    if (places[i] == run) all.insert(things[i].features.begin(), things[i].features.end());
  }
  return {all.begin(), all.end()};
}

std::vector<float> SteeredFeatures::added_units(Index run, const std::vector<float>& highest,
                                                const Tensor& decoder) const {
  const std::vector<Index> all = features_of(run);
  std::vector<float> units(all.size());
  for (std::size_t i = 0; i < things.size(); ++i) {
    if (places[i] != run) continue;
    const std::vector<Index>& own = things[i].features;
    const Tensor vectors = decoder.index_select(0, to_tensor(own, {}).to(decoder.device()))
                               .cpu()
                               .mul(to_tensor(subset(highest, own), {}).unsqueeze(1));
    const auto together = at::linalg_vector_norm(vectors.sum(0)).item<float>();
    const float share =
        own.size() == 1 || together == 0 ? 1 : at::linalg_vector_norm(vectors, 2, 1).mean().item<float>() / together;
    for (const Index feature : own)
      units[std::ranges::lower_bound(all, feature) - all.begin()] += share * highest[feature];
  }
  return units;
}

}  // namespace mechgraph
