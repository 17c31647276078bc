#pragma once

#include <map>

#include "features/activations/run_folder.hpp"
#include "features/results/run_summary.hpp"
#include "features/results/settings.hpp"

// The fingerprint of each file of a run follows from those of the files that it was made from. So a reader can tell
// another run's file, with or without the ledger. No call is collective.

namespace mechgraph {

/// The fingerprint that an HDF5 file stores. Empty if the file is missing or cannot be read.
std::string stored_fingerprint(const Path& file, const std::string& format);

/// `sources` is empty for a run without sources.h5.
std::string profiles_fingerprint(const std::string& graphs, const std::string& sources, Index seed);
/// `decoder` and `model` are their hashes, and `hook` is where the decoder writes, followed by the fingerprint of
/// the Jacobian lens if that is used.
std::string logits_fingerprint(const std::string& graphs, const std::string& decoder, const std::string& model,
                               const std::string& hook);
/// Computed from the maps in the folder. If neighbors.h5 has the decoder's cosines, the decoder's hash is appended to
/// this.
std::string neighbors_fingerprint(const RunFolder& folder, KernelSettings kernel);

/// The fingerprints that a run's HDF5 files store, by their names within the folder. summary.json keeps them as
/// `fingerprints`.
std::map<std::string, std::string> stored_fingerprints(const RunFolder& folder,
                                                       const std::vector<std::string>& kernels);

/// Refuses a file that was not made from the activations that the summary describes, with these settings.
void require_own_files(const RunFolder& folder, const RunSummary& summary, const RunSettings& settings);

}  // namespace mechgraph
