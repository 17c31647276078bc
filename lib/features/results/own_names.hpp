#pragma once

#include "features/motifs/motif_file.hpp"
#include "features/results/descriptions.hpp"
#include "features/results/given_names.hpp"

namespace mechgraph {

/// What a feature is called.
struct OwnName {
  enum class Source { none, user, description, high_norm, motif };

  /// Printable. Empty for a feature that nothing explains.
  std::string text;
  Source source = Source::none;
  /// The name's score on held-out text, where its source has one.
  double score = NAN;
  /// The language model that wrote the name, if that is known.
  std::string llm;

  Nullable<std::string> or_null() const { return text.empty() ? Nullable<std::string>() : text; }
  std::string source_name() const;
};

/// Decides the names of a run's features, for every table, page and answer. No call is collective.
class OwnNames {
 public:
  /// `high_norm_shares` are by feature id.
  OwnNames(const GivenNames& given, const Descriptions& descriptions, const std::vector<float>& high_norm_shares,
           const std::optional<MotifFile>& motifs);

  const OwnName& operator[](Index feature) const { return names_.at(feature); }
  Index count(OwnName::Source source) const { return std::ranges::count(names_, source, &OwnName::source); }
  /// Changes when any name does.
  std::string fingerprint() const;

 private:
  std::vector<OwnName> names_;
};

}  // namespace mechgraph
