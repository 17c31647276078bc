#pragma once

#include <mpi.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "base/error.hpp"
#include "base/ragged.hpp"
#include "base/stop.hpp"
#include "base/team.hpp"

namespace mechgraph {

template <typename T>
concept Plain = std::is_trivially_copyable_v<T>;

/// A view of an MPI communicator. Every member from `barrier` down is collective. Sizes are 64-bit throughout.
class Communicator {
 public:
  /// MPI counts are ints, and MPI libraries have failed near 2 GiB, so longer transfers are cut up.
  static constexpr Index default_max_message_bytes = Index{1} << 30;

  static Communicator world(Index max_message_bytes = default_max_message_bytes);
  static Communicator self();

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  MPI_Comm native() const { return native_; }
  Index max_message_bytes() const { return max_message_bytes_; }
  Team as_team() const;

  void barrier() const;

  /// Runs `work`, which must not communicate. If it throws on any rank, every rank throws the lowest such rank's
  /// message: as an AgreedError if that was bad input, else as an AgreedFailure. Otherwise, if any rank throws Stopped,
  /// all do.
  void agree(const std::function<void()>& work) const;
  /// A safe point: throws Stopped on every rank if a signal has asked any to stop.
  void stop_if_requested() const {
    if (any(stop_requested())) throw Stopped();
  }

  /// As `agree`, with only the root working.
  void on_root(const std::function<void()>& work) const;
  /// As `agree`, for work that has a result.
  template <typename Work>
  auto agreed(const Work& work) const {
    std::unique_ptr<decltype(work())> result;
    agree([&] { result = std::make_unique<decltype(work())>(work()); });
    return std::move(*result);
  }
  /// As `on_root`, and every rank gets the result.
  template <typename Work>
  auto from_root(const Work& work) const {
    decltype(work()) result{};
    on_root([&] { result = work(); });
    if constexpr (Plain<decltype(result)>) {
      return broadcast_value(result);
    } else {
      broadcast(result);
      return result;
    }
  }

  /// As `agreed`, with the root going ahead, so that the others find its downloads in the cache.
  template <typename Work>
  auto root_first(const Work& work) const {
    if (!is_root()) agree([] {});
    auto result = agreed(work);
    if (is_root()) agree([] {});
    return result;
  }

  template <Plain T>
  T broadcast_value(T value, int root = 0) const {
    broadcast_bytes(std::as_writable_bytes(std::span(&value, 1)), root);
    return value;
  }
  /// For a vector or a string.
  template <typename Container>
  void broadcast(Container& items, int root = 0) const {
    items.resize(broadcast_value(items.size(), root));
    broadcast_bytes(std::as_writable_bytes(std::span(items)), root);
  }

  /// One value from each rank.
  template <Plain T>
  std::vector<T> all_gather_value(const T& value) const {
    std::vector<T> all(size_);
    all_gather_equal(std::as_bytes(std::span(&value, 1)), std::as_writable_bytes(std::span(all)));
    return all;
  }
  /// The ranks' items, joined in rank order.
  template <Plain T>
  std::vector<T> all_gather(const std::vector<T>& mine) const {
    const std::vector<Index> bytes = all_gather_value<Index>(mine.size() * sizeof(T));
    std::vector<T> all(std::accumulate(bytes.begin(), bytes.end(), Index{0}) / sizeof(T));
    all_gather_bytes(std::as_bytes(std::span(mine)), bytes, std::as_writable_bytes(std::span(all)));
    return all;
  }
  template <Plain T>
  Ragged<T> all_gather(const Ragged<T>& mine) const {
    return {all_gather_offsets(mine.offsets), all_gather(mine.values)};
  }

  /// Every rank has filled its own stretch of `all`, and gets those of the others.
  template <Plain T>
  void all_gather_in_place(std::span<T> all, Range mine) const {
    int rank = 0;
    for (const Range& theirs : all_gather_value(mine))
      broadcast_bytes(std::as_writable_bytes(all.subspan(theirs.begin, theirs.size())), rank++);
  }

  /// Rank r's `mine` lands on the root at all[places[r]]. The root's own items are already in place.
  template <Plain T>
  void gather_in_place(std::span<const T> mine, std::span<T> all, const std::vector<Range>& places) const {
    std::vector<std::span<const std::byte>> outgoing(size_);
    std::vector<std::span<std::byte>> incoming(size_);
    if (!is_root()) outgoing[0] = std::as_bytes(mine);
    for (int from = 1; is_root() && from < size_; ++from) {
      incoming[from] = std::as_writable_bytes(all.subspan(places[from].begin, places[from].size()));
    }
    transfer(outgoing, incoming);
  }

  /// Sends parcels[r] to rank r. Returns the parcels that arrived, by sender.
  template <Plain T>
  std::vector<std::vector<T>> exchange(const std::vector<std::vector<T>>& parcels) const {
    std::vector<std::span<const std::byte>> outgoing;
    outgoing.reserve(size_);
    for (const std::vector<T>& parcel : parcels) outgoing.push_back(std::as_bytes(std::span(parcel)));
    const std::vector<Index> bytes = exchange_sizes(outgoing);
    std::vector<std::vector<T>> arrived(size_);
    std::vector<std::span<std::byte>> incoming(size_);
    for (int from = 0; from < size_; ++from) {
      arrived[from].resize(bytes[from] / sizeof(T));
      incoming[from] = std::as_writable_bytes(std::span(arrived[from]));
    }
    transfer(outgoing, incoming);
    return arrived;
  }

  Index sum(Index value) const;
  Index max(Index value) const;
  Index min(Index value) const { return -max(-value); }
  bool any(bool value) const { return max(value ? 1 : 0) == 1; }
  /// Sums over the ranks, element by element. The rounding of floating-point sums depends on the number of ranks.
  void sum_in_place(std::span<std::int32_t> values) const;
  void sum_in_place(std::span<Index> values) const;
  void sum_in_place(std::span<std::uint64_t> values) const;
  void sum_in_place(std::span<float> values) const;
  void sum_in_place(std::span<double> values) const;

 private:
  Communicator(MPI_Comm native, Index max_message_bytes);

  void broadcast_bytes(std::span<std::byte> bytes, int root) const;
  void all_gather_equal(std::span<const std::byte> mine, std::span<std::byte> all) const;
  void all_gather_bytes(std::span<const std::byte> mine, const std::vector<Index>& sizes,
                        std::span<std::byte> all) const;
  std::vector<Index> all_gather_offsets(const std::vector<Index>& mine) const;
  std::vector<Index> exchange_sizes(const std::vector<std::span<const std::byte>>& outgoing) const;
  void transfer(const std::vector<std::span<const std::byte>>& outgoing,
                const std::vector<std::span<std::byte>>& incoming) const;
  template <typename T>
  void reduce(std::span<T> values, MPI_Datatype type, MPI_Op operation) const;

  MPI_Comm native_;
  Index max_message_bytes_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace mechgraph
