#include "features/activations/slice.hpp"

#include <bit>

#include "base/random.hpp"

namespace mechgraph {

void Slice::add_documents(const Ragged<TokenId>& documents, const Markers& markers) {
  for (Index i = 0; i < documents.rows(); ++i) {
    const Index start = first_position + std::ssize(tokens) + documents.offsets[i];
    document_starts.push_back(start);
    for (const Index inner : markers.inner_starts(documents[i])) document_starts.push_back(start + inner);
  }
  tokens.insert(tokens.end(), documents.values.begin(), documents.values.end());
}

std::uint64_t Slice::checksum() const {
  // Three keys for each position: its document start, its token, and its activations.
  const auto key = [](Index position, int kind) { return mix_bits(3 * position + kind + 1); };
  std::uint64_t sum = 0;
  for (const Index start : document_starts) sum += key(start, 0);
  for (Index i = 0; i < std::ssize(tokens); ++i) sum += mix_bits(key(first_position + i, 1) + tokens[i]);
  for (Index i = 0; i < codes.rows(); ++i) {
    const std::uint64_t place = key(first_position + i, 2);
    for (const Activation& activation : codes[i]) sum += mix_bits(place + std::bit_cast<std::uint64_t>(activation));
  }
  return sum;
}

}  // namespace mechgraph
