#pragma once

#include "features/queries/run_matches.hpp"
#include "features/results/lineage.hpp"
#include "job/own_files.hpp"

namespace mechgraph {

/// A CSV file with a row for each feature of A, or for each of its families.
std::string feature_matches_table(const RunMatches& matches);
std::string family_matches_table(const RunMatches& matches);

/// `file` is where `feature_matches_table` is written.
MatchCounts count_relations(const RunMatches& matches, const std::string& file);

struct RunComparison : MatchCounts {
  std::string families_file;
};
MECHGRAPH_JSON_DERIVED(RunComparison, MatchCounts, families_file)

/// Collective. Writes the features' matches to `out`, and the families' beside it, as NAME.families.csv.
RunComparison compare_runs(const Communicator& comm, const Path& run_a, const Path& run_b,
                           const CompareSettings& settings, const Destination& out);
Document document_of(const RunComparison& comparison);

}  // namespace mechgraph
