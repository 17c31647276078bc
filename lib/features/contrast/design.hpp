#pragma once

#include <array>

#include "features/contrast/result.hpp"
#include "features/contrast/settings.hpp"
#include "features/documents/stored_documents.hpp"

// The document is the unit, and is taken to be independent of the others. A stratum ends where its lengths would differ
// by over 10%, or at the next change of length once it has a 128th of the documents and at least 20. With two runs on
// different text, `--label` chooses the documents of both, unless `--against` chooses those of the second.

namespace mechgraph {

/// The fewest documents that a side may have.
inline constexpr Index least_side = 10;

/// Where a document is counted.
struct Placement {
  /// Strata with documents of only one side, and pairs in which a feature fires twice, tell nothing of a difference.
  static constexpr std::int16_t unmatched = 0;

  /// 0 or 1, or -1 for a document on neither.
  std::int8_t side = -1;
  /// Its side in the control. Of a pair, 1 says that its two readings change sides.
  std::int8_t shuffled = 0;
  std::int16_t stratum = unmatched;
};

/// Which documents a contrast compares with which. Every rank has the same.
struct ContrastDesign {
  /// Collective. `runs` are one or two. Refuses sides that cannot be compared.
  ContrastDesign(const Communicator& comm, const std::vector<const StoredDocuments*>& runs,
                 const ContrastSettings& settings);

  /// The most tokens that are read of a document.
  Index longest;
  /// For each run, by document. A paired design has only the first run's, whose sides are 0 or -1.
  std::vector<std::vector<Placement>> placements;
  bool paired = false;
  std::array<ContrastSide, 2> sides;
  /// The share of the sides' information that is left within the strata.
  double efficiency = 1;
  /// For each stratum, its documents on each side.
  std::vector<std::array<Index, 2>> strata{{}};

 private:
  void choose_documents(const std::vector<const StoredDocuments*>& runs, const std::vector<std::string>& labels,
                        const std::vector<std::string>& against);
  /// Returns the number of documents that match both sides, and so are left out.
  Index place_documents(const std::vector<const StoredDocuments*>& runs, const std::array<LabelQuery, 2>& queries,
                        bool is_against_the_rest);
  void stratify_by_length(const std::vector<const StoredDocuments*>& runs, Index seed);
  void pair_up(Index seed);
};

}  // namespace mechgraph
