#pragma once

#include "features/documents/stored_documents.hpp"

namespace mechgraph {

/// What a feature's positive activations in one document come to.
struct Pooled {
  FeatureId feature;
  /// The highest activation, and the first position in the corpus that has it.
  float peak;
  Index position;
  /// The number of the activations, and their sum.
  std::uint32_t count;
  float sum;
};

/// Pools the activations of consecutive documents, in memory that grows with neither their number nor their length.
class DocumentPooler {
 public:
  /// `stored` must outlive it.
  DocumentPooler(const StoredDocuments& stored, Range documents);

  /// The features that fire in the first `tokens` of the next document, in no order. Valid until the next call.
  std::span<const Pooled> next(Index tokens = std::numeric_limits<Index>::max());
  /// Collective, once the ranks have together read every document once. Refuses activations that were damaged.
  void verify(const Communicator& comm) const;

 private:
  struct Cell {
    /// The bits of the highest value, above the complement of its offset. So the largest is the first of the highest.
    std::uint64_t peak = 0;
    std::uint32_t count = 0;
    float sum = 0;
  };

  const StoredDocuments* stored_;
  ActivationReader reader_;
  Index document_, end_;
  /// The stretch that is being pooled.
  Slice held_;
  std::uint64_t checksum_ = 0;
  std::vector<Cell> cells_;
  std::vector<FeatureId> fired_;
  std::vector<Pooled> pooled_;
};

}  // namespace mechgraph
