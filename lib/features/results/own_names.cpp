#include "features/results/own_names.hpp"

#include "features/profiles/profile.hpp"
#include "io/hash.hpp"

namespace mechgraph {

std::string OwnName::source_name() const {
  constexpr std::array names{"none", "user", "description", "high-norm", "motif"};
  return names.at(static_cast<std::size_t>(source));
}

OwnNames::OwnNames(const GivenNames& given, const Descriptions& descriptions,
                   const std::vector<float>& high_norm_shares, const std::optional<MotifFile>& motifs)
    : names_(high_norm_shares.size()) {
  using enum OwnName::Source;
  // Each source overrides those before it.
  if (motifs) {
    const std::vector<float> scores = motifs->name_scores();
    for (std::size_t feature = 0; std::string& name : motifs->names()) {
      if (!name.empty()) names_.at(feature) = {std::move(name), motif, scores[feature]};
      ++feature;
    }
  }
  for (std::size_t feature = 0; feature < names_.size(); ++feature) {
    if (is_high_norm(high_norm_shares[feature])) names_[feature] = {high_norm_name, high_norm};
    // A description's scores are accuracies, which must not pass for a motif's correlation.
    if (const std::span<const Description> own = descriptions.of(feature); !own.empty() && own.front().may_name())
      names_[feature] = {own.front().as_name(), description, NAN, as_description(own.front().llm.value_or(""))};
  }
  for (const auto& [feature, name] : given.features()) names_.at(feature) = {name, user};
}

std::string OwnNames::fingerprint() const {
  std::string all;
  for (const OwnName& name : names_) all += name.text + '\n';
  return sha256(all);
}

}  // namespace mechgraph
