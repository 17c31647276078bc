#pragma once

#include "circuits/studies/searches.hpp"

namespace mechgraph {

/// The `mean`, `min` and `max` over the rows that have a number under `key`; null if none has.
Json spread_of(const Json& rows, const char* key);

/// For each finished search, the scores that its circuits record, their means and worst cases, and their overlap. Not
/// collective. docs/many-circuits.md lists the keys.
Json describe_sets(const std::vector<SearchGroup>& groups);

// As Markdown.
/// A row for each set, and one for each circuit.
std::string set_tables(const Json& sets);
/// The overlap of each set's first two circuits, and their edges into each layer.
std::string pair_tables(const Json& sets);
/// Intersection and union as the circuits are added.
std::string cumulative_table(const Json& sets);

}  // namespace mechgraph
