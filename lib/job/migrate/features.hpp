#pragma once

#include <functional>
#include <set>

#include "job/storage/hdf5_reader.hpp"

namespace mechgraph {

/// Ends the fingerprint of a map of `role`. An older map, whose neighbours come from the whole text, lacks the mark. It
/// still counts as its run's own, but a run that is repeated makes it anew.
inline constexpr const char* across_halves_mark = "-halves";
bool is_own_map(const std::string& stored_fingerprint, const std::string& fingerprint);

/// Brings the families' names from a map's file into today's form. `file_labels` gives the names of the corpus's files.
void upgrade_family_names(const Hdf5Reader& map, std::vector<std::string>& names,
                          const std::function<std::set<std::string>()>& file_labels);

}  // namespace mechgraph
