#include "dictionary_set/names/feature_names.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "features/results/logit_file.hpp"
#include "io/hash.hpp"

namespace mechgraph {
namespace {

std::string first_tokens(const TokenEffects& effects, const Vocabulary& vocabulary) {
  constexpr std::size_t shown = 3;
  std::vector<std::string> texts(std::min(shown, effects.tokens.size()));
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i] = vocabulary.quoted(effects.tokens[i]);
  return fmt::to_string(fmt::join(texts, " "));
}

}  // namespace

std::vector<RankedTerm> ranked_terms(const TermsByDictionary& terms, Index most) {
  std::vector<RankedTerm> ranked;
  for (Index dictionary = 0; dictionary < std::ssize(terms); ++dictionary) {
    for (Index number = 0; number < std::ssize(terms[dictionary]); ++number) {
      if (const double value = terms[dictionary][number]; value != 0) ranked.push_back({dictionary, number, value});
    }
  }
  const Index kept = std::min(most, std::ssize(ranked));
  std::ranges::partial_sort(ranked, ranked.begin() + kept, {}, [](const RankedTerm& term) {
    return std::tuple(-std::abs(term.value), term.dictionary, term.number);
  });
  ranked.resize(kept);
  return ranked;
}

void sort_by_magnitude(std::vector<RankedTerm>& terms) {
  std::ranges::stable_sort(terms, std::greater(), [](const RankedTerm& term) { return std::abs(term.value); });
}

void FeatureNames::add(std::string dictionary, const Path& run, Index d_sae) {
  Member& member = members_.emplace_back(std::move(dictionary), Labels(d_sae, unassigned));
  if (run.empty()) return;
  const DictionaryMap& map = member.catalog.emplace(member.run.emplace(run)).map();
  for (std::size_t row = 0; row < map.feature_ids.size(); ++row)
    member.families.at(map.feature_ids[row]) = map.families.labels[row];
  member.family_fingerprint = sha256(Json(member.families).dump());
}

std::string FeatureNames::fingerprint() const {
  Json all = Json::array();
  for (const Member& member : members_) {
    if (const std::optional<RunReader>& own = member.run)
      all.push_back({member.name, own->fingerprint(), member.family_fingerprint, own->names().fingerprint(),
                     own->given_names.families()});
  }
  return sha256(format_json_line(all));
}

const std::string& FeatureNames::family_name(Index dictionary, Index family) const {
  return members_[dictionary].catalog.value().map().families.names.at(family);
}

std::vector<double> FeatureNames::by_family(Index dictionary, std::span<const double> terms) const {
  if (!is_named(dictionary)) return {};
  const Labels& labels = families(dictionary);
  std::vector<double> sums(group_count(labels));
  for (std::size_t feature = 0; feature < terms.size(); ++feature) {
    if (labels[feature] != unassigned) sums[labels[feature]] += terms[feature];
  }
  return sums;
}

TermsByDictionary FeatureNames::by_family(const TermsByDictionary& terms) const {
  TermsByDictionary sums(terms.size());
  for (Index dictionary = 0; dictionary < std::ssize(terms); ++dictionary)
    sums[dictionary] = by_family(dictionary, terms[dictionary]);
  return sums;
}

FeatureLabel FeatureNames::label(Index dictionary, Index feature) const {
  if (feature < 0) return {.name = feature == error_term ? "error" : "bias"};
  if (!is_named(dictionary)) return {};
  const Json named = members_[dictionary].catalog.value().name(feature);
  return named.get<FeatureLabel>();
}

FeatureNaming FeatureNames::naming(Index dictionary, Index feature) {
  FeatureNaming found{label(dictionary, feature)};
  if (!is_named(dictionary)) return found;
  Catalog& catalog = members_[dictionary].catalog.value();
  found.fires_on = fires_on_cell(catalog.describe(feature));
  if (!found.family) return found;
  const RunReader& run = catalog.run();
  const Index row = run.row_of(feature);
  if (const std::optional<ExtremeLogits> logits = read_logits(run.folder.logits(), {row, row + 1})) {
    found.promotes = first_tokens(logits->top, run.vocabulary);
    found.suppresses = first_tokens(logits->bottom, run.vocabulary);
  }
  return found;
}

LargestTerms FeatureNames::largest(const TermsByDictionary& terms, Index most) {
  LargestTerms found;
  for (const auto [dictionary, feature, effect] : ranked_terms(terms, most))
    found.features.push_back({naming(dictionary, feature), dictionary_name(dictionary), feature, effect});
  for (const auto [dictionary, family, effect] : ranked_terms(by_family(terms), most))
    found.families.push_back({dictionary_name(dictionary), family, family_name(dictionary, family), effect});
  return found;
}

std::vector<std::string> FeatureNames::feature_cells(const RankedTerm& term) const {
  const FeatureLabel named = label(term.dictionary, term.number);
  return {dictionary_name(term.dictionary), std::to_string(term.number), term_cell(term.value),
          named.family ? std::to_string(*named.family) : "", named.name.value_or("")};
}

std::string term_cell(double value) {
  return fmt::to_string(static_cast<float>(value));
}

}  // namespace mechgraph
