#pragma once

#include <optional>

#include "base/json.hpp"
#include "base/progress.hpp"
#include "job/ranks/communicator.hpp"

namespace mechgraph {

/// Collective. Deals `count` independent pieces to the ranks in turn, and returns every piece's result to all.
/// All ranks call `prepare(piece)`, which may communicate. One then calls `solve(piece, prepared)`, which may not.
template <typename Prepare, typename Solve>
std::vector<Json> spread_pieces(const Communicator& comm, const std::string& label, Index count, const Prepare& prepare,
                                const Solve& solve) {
  std::vector<Json> results;
  Progress progress(label, "pieces", count);
  for (Index first = 0; first < count; first += comm.size()) {
    comm.stop_if_requested();
    std::optional<decltype(prepare(first))> mine;
    for (Index piece = first; piece < std::min(first + comm.size(), count); ++piece) {
      auto prepared = prepare(piece);
      if (piece == first + comm.rank()) mine.emplace(std::move(prepared));
    }
    Ragged<std::uint8_t> packed;
    comm.agree([&] {
      if (mine) packed.push_back(Json::to_cbor(solve(first + comm.rank(), *mine)));
    });
    packed = comm.all_gather(packed);
    for (Index i = 0; i < packed.rows(); ++i) results.push_back(Json::from_cbor(packed[i].begin(), packed[i].end()));
    progress.update(std::ssize(results));
  }
  return results;
}

}  // namespace mechgraph
