#include "features/documents/pooling.hpp"

#include <bit>

namespace mechgraph {

DocumentPooler::DocumentPooler(const StoredDocuments& stored, Range documents)
    : stored_(&stored),
      reader_(stored.activations.folder()),
      document_(documents.begin),
      end_(stored.sources.positions[documents.end]),
      held_{.first_position = stored.sources.positions[documents.begin]},
      cells_(reader_.manifest().d_sae),
      fired_(cells_.size() + 1) {}

std::span<const Pooled> DocumentPooler::next(Index tokens) {
  const Range positions = stored_->positions(document_++);
  FeatureId* last = fired_.data();
  for (Index position = positions.begin; position < positions.end; ++position) {
    if (position == held_.first_position + held_.codes.rows()) {
      const Range stretch{position, std::min(position + reader_.stretch(), end_)};
      held_ = reader_.read_tokens(stretch);
      held_.codes = reader_.read_codes(stretch);
      checksum_ += held_.checksum();
    }
    if (position - positions.begin >= tokens) continue;
    const std::uint32_t earliness = ~static_cast<std::uint32_t>(position - positions.begin);
    for (const auto [feature, value] : held_.codes[position - held_.first_position]) {
      if (value < 0) continue;
      Cell& cell = cells_[feature];
      // Whether a feature is new to the document cannot be predicted, so this has no branch.
      *last = feature;
      last += cell.count++ == 0 ? 1 : 0;
      cell.peak = std::max(cell.peak, std::uint64_t{std::bit_cast<std::uint32_t>(value)} << 32 | earliness);
      cell.sum += value;
    }
  }
  pooled_.resize(last - fired_.data());
  for (std::size_t i = 0; i < pooled_.size(); ++i) {
    const auto [peak, count, sum] = std::exchange(cells_[fired_[i]], {});
    pooled_[i] = {fired_[i], std::bit_cast<float>(static_cast<std::uint32_t>(peak >> 32)),
                  positions.begin + ~static_cast<std::uint32_t>(peak), count, sum};
  }
  return pooled_;
}

void DocumentPooler::verify(const Communicator& comm) const {
  std::uint64_t sum = checksum_;
  comm.sum_in_place(std::span(&sum, 1));
  if (sum == stored_->activations.manifest().total().checksum) return;
  throw AgreedError(
      fmt::format("the activations in {} are damaged: they do not match their checksum. Collect them again",
                  stored_->activations.folder().string()));
}

}  // namespace mechgraph
