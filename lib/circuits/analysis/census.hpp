#pragma once

#include "circuits/analysis/necessity.hpp"

namespace mechgraph {

/// How many of the circuits have each edge and each head or MLP, and for how many an edge is necessary. `necessities`
/// is empty, or has one for each circuit. docs/many-circuits.md lists the keys.
Json describe_census(const EdgeGraph& graph, const std::vector<Circuit>& circuits,
                     const std::vector<Necessity>& necessities);

/// As Markdown, with only the first rows of the long tables.
std::string census_tables(const Json& census);

}  // namespace mechgraph
