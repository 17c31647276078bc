#pragma once

#include <map>
#include <string>

#include "base/types.hpp"
#include "job/storage/ledger.hpp"

namespace mechgraph {

/// Results in a folder that has no ledger.
struct RecognizedFiles {
  /// The format of the command that wrote the folder; may be empty.
  std::string format;
  /// Each result's fingerprint, by its path within the folder. Empty for a file that stores none.
  std::map<std::string, std::string> fingerprints;
};

/// The first release kept no ledger, and a copy may leave it behind. A file then counts as mechgraph's only if it has
/// both the name and the content of a result of some release.
RecognizedFiles recognize_results(const Path& folder);

/// Fills the ledger of a folder that has none, and adds the fingerprints that an older ledger lacks.
void complete_ledger(Ledger& ledger, const Path& folder);

}  // namespace mechgraph
