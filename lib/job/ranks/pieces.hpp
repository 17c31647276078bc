#pragma once

#include <optional>

#include "base/json.hpp"
#include "base/progress.hpp"
#include "job/ranks/communicator.hpp"

namespace mechgraph {

/// Collective. The items of the ranks' JSON arrays, joined in rank order.
inline std::vector<Json> all_gather_json(const Communicator& comm, const Json& mine) {
  Ragged<std::uint8_t> packed;
  packed.push_back(Json::to_cbor(mine));
  packed = comm.all_gather(packed);
  std::vector<Json> all;
  for (Index rank = 0; rank < packed.rows(); ++rank) {
    for (Json& item : Json::from_cbor(packed[rank].begin(), packed[rank].end())) all.push_back(std::move(item));
  }
  return all;
}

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
    Json solved = Json::array();
    comm.agree([&] {
      if (mine) solved.push_back(solve(first + comm.rank(), *mine));
    });
    std::ranges::move(all_gather_json(comm, solved), std::back_inserter(results));
    progress.update(std::ssize(results));
  }
  return results;
}

}  // namespace mechgraph
