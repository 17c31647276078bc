#pragma once

#include <map>

#include "features/results/run_reader.hpp"

namespace mechgraph {

/// How every answer names a run's features.
class Catalog {
 public:
  /// The run must outlive it.
  explicit Catalog(const RunReader& run) : run_(&run), map_(run.map(run.main_kernel())) {}

  const RunReader& run() const { return *run_; }
  /// The main one.
  const DictionaryMap& map() const { return map_; }

  /// `feature`, `family` and `family_name`, and as `name` the one that the user has given it, or else its family's. A
  /// feature without a graph has no family.
  Json name(Index feature) const;
  /// The same, with the first of its `fires_on` and `words`.
  Json describe(Index feature);

 private:
  const RunReader* run_;
  DictionaryMap map_;
  std::map<Index, Json> described_;
};

/// `id`, `text` and `share` of each.
Json describe_tokens(std::span<const Share> tokens, const Vocabulary& vocabulary);

/// For a table: what a described feature fires on. Where that is a part of a character, its words.
std::string fires_on_cell(const Json& feature);
/// Its family's number, and its name.
std::string name_cell(const Json& feature);

}  // namespace mechgraph
