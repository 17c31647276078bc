#pragma once

#include "base/typed_json.hpp"
#include "job/output.hpp"

namespace mechgraph {

/// The user's name for one family or feature of a run.
struct Renaming {
  std::optional<Index> family, feature;
  std::string name;
  /// The run's page, once the name is in it.
  std::string report;

  /// All but the name.
  Options options();
  std::string kind() const { return family ? "family" : "feature"; }
  Index number() const { return family.value_or(feature.value_or(0)); }
  /// Collective. Adds it to the run's names.csv, and writes the tables and the report again.
  void apply(const Communicator& comm, const Destination& run);
};
MECHGRAPH_JSON(Renaming, family, feature, name, report)

}  // namespace mechgraph
