#include "features/results/catalog.hpp"

#include <fmt/ranges.h>

#include <ranges>

namespace mechgraph {

Json Catalog::name(Index feature) const {
  Json json{{"feature", feature}, {"family", Json()}, {"family_name", Json()}};
  if (const auto found = std::ranges::lower_bound(map_.feature_ids, feature);
      found != map_.feature_ids.end() && *found == feature) {
    const Index row = found - map_.feature_ids.begin();
    json.update({{"family", map_.families.labels[row]}, {"family_name", map_.families.name_at(row)}});
  }
  const std::string given = run_->given_names.of_feature(feature);
  json["name"] = given.empty() ? json["family_name"] : Json(given);
  return json;
}

Json Catalog::describe(Index feature) {
  constexpr std::size_t shown = 3;
  const auto [known, is_new] = described_.try_emplace(feature);
  Json& json = known->second;
  if (!is_new) return json;
  json = name(feature);
  Profile profile = run_->profiles ? run_->profiles->read(feature) : Profile();
  profile.tokens.resize(std::min(shown, profile.tokens.size()));
  profile.words.resize(std::min(shown, profile.words.size()));
  json.update(
      {{"fires_on", describe_tokens(profile.tokens, run_->vocabulary)}, {"words", column(profile.words, &Word::text)}});
  return json;
}

Json describe_tokens(std::span<const Share> tokens, const Vocabulary& vocabulary) {
  Json list = Json::array();
  for (const auto& [token, share] : tokens)
    list.push_back({{"id", token}, {"text", vocabulary.text(token)}, {"share", share}});
  return list;
}

std::string fires_on_cell(const Json& feature) {
  std::vector<std::string> texts;
  double share = 0;
  for (const Json& token : feature.at("fires_on")) {
    texts.push_back(fmt::format("{:?}", token.at("text").get<std::string>()));
    share += token.at("share").get<double>();
  }
  if (texts.empty()) return "";
  if (texts.front().find("<0x") != std::string::npos && !feature.at("words").empty())
    return fmt::to_string(fmt::join(feature.at("words").get<std::vector<std::string>>(), " "));
  return fmt::format("{} ({:.0f}%)", fmt::join(texts, " "), 100 * share);
}

std::string name_cell(const Json& feature) {
  const std::string name = feature.at("name").is_null() ? "" : feature.at("name").get<std::string>();
  if (feature.at("family").is_null()) return name.empty() ? "not mapped" : name;
  return feature.at("family") == unassigned ? name : fmt::format("{} {}", feature.at("family").dump(), name);
}

}  // namespace mechgraph
