#include "job/ranks/communicator.hpp"

#include <algorithm>

// MPI's default error handler ends the job with a message, so return codes are not checked here.

namespace mechgraph {
namespace {

/// Calls visit(pointer, count) on consecutive pieces of at most `max_bytes`.
template <typename T, typename Visit>
void in_pieces(std::span<T> items, Index max_bytes, const Visit& visit) {
  const std::size_t step = std::max<std::size_t>(max_bytes / sizeof(T), 1);
  for (std::size_t at = 0; at < items.size(); at += step) {
    visit(&items[at], static_cast<int>(std::min(step, items.size() - at)));
  }
}

}  // namespace

Communicator::Communicator(MPI_Comm native, Index max_message_bytes)
    : native_(native), max_message_bytes_(max_message_bytes) {
  MPI_Comm_rank(native, &rank_);
  MPI_Comm_size(native, &size_);
}

Communicator Communicator::world(Index max_message_bytes) {
  return {MPI_COMM_WORLD, max_message_bytes};
}

Communicator Communicator::self() {
  return {MPI_COMM_SELF, default_max_message_bytes};
}

Team Communicator::as_team() const {
  const Communicator comm = *this;
  return {rank_,
          size_,
          [comm](std::span<float> values) { comm.sum_in_place(values); },
          [comm](Index mine) { return comm.sum(mine); },
          [comm](std::span<float> values) { comm.broadcast_bytes(std::as_writable_bytes(values), 0); },
          [comm](const std::vector<float>& mine) { return comm.all_gather(mine); },
          [comm](const std::function<void()>& work) { comm.on_root(work); }};
}

void Communicator::barrier() const {
  MPI_Barrier(native_);
}

void Communicator::agree(const std::function<void()>& work) const {
  std::string message;
  // A rank's number if it has failed.
  const int stopped = size_;
  const int finished = size_ + 1;
  int first_failed = finished;
  bool is_bad_input = false;
  try {
    work();
  } catch (const Stopped&) {
    first_failed = stopped;
  } catch (const std::exception& error) {
    is_bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
    message = is_bad_input || is_root() ? cause_of(error) : fmt::format("{} (on rank {})", cause_of(error), rank_);
    first_failed = rank_;
  }
  MPI_Allreduce(MPI_IN_PLACE, &first_failed, 1, MPI_INT, MPI_MIN, native_);
  if (first_failed == finished) return;
  if (first_failed == stopped) throw Stopped();
  broadcast(message, first_failed);
  if (broadcast_value(is_bad_input, first_failed)) throw AgreedError(message);
  throw AgreedFailure(message);
}

void Communicator::on_root(const std::function<void()>& work) const {
  agree([&] {
    if (is_root()) work();
  });
}

void Communicator::broadcast_bytes(std::span<std::byte> bytes, int root) const {
  in_pieces(bytes, max_message_bytes_,
            [&](std::byte* data, int count) { MPI_Bcast(data, count, MPI_BYTE, root, native_); });
}

void Communicator::all_gather_equal(std::span<const std::byte> mine, std::span<std::byte> all) const {
  const int count = static_cast<int>(mine.size());
  MPI_Allgather(mine.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, native_);
}

void Communicator::all_gather_bytes(std::span<const std::byte> mine, const std::vector<Index>& sizes,
                                    std::span<std::byte> all) const {
  std::vector<Index> starts(size_);
  std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), Index{0});
  std::ranges::copy(mine, all.begin() + starts[rank_]);
  if (std::ssize(all) <= max_message_bytes_) {
    const std::vector<int> counts(sizes.begin(), sizes.end());
    const std::vector<int> displacements(starts.begin(), starts.end());
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), counts.data(), displacements.data(), MPI_BYTE, native_);
    return;
  }
  for (int from = 0; from < size_; ++from) broadcast_bytes(all.subspan(starts[from], sizes[from]), from);
}

std::vector<Index> Communicator::all_gather_offsets(const std::vector<Index>& mine) const {
  std::vector<Index> lengths(mine.size() - 1);
  for (std::size_t row = 0; row < lengths.size(); ++row) lengths[row] = mine[row + 1] - mine[row];
  std::vector<Index> offsets{0};
  for (const Index length : all_gather(lengths)) offsets.push_back(offsets.back() + length);
  return offsets;
}

std::vector<Index> Communicator::exchange_sizes(const std::vector<std::span<const std::byte>>& outgoing) const {
  std::vector<Index> sizes(size_);
  for (int to = 0; to < size_; ++to) sizes[to] = std::ssize(outgoing[to]);
  MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT64_T, sizes.data(), 1, MPI_INT64_T, native_);
  return sizes;
}

void Communicator::transfer(const std::vector<std::span<const std::byte>>& outgoing,
                            const std::vector<std::span<std::byte>>& incoming) const {
  // Messages between two ranks never overtake each other, so the pieces need no tags.
  std::vector<MPI_Request> requests;
  for (int peer = 0; peer < size_; ++peer) {
    in_pieces(incoming[peer], max_message_bytes_, [&](std::byte* data, int count) {
      MPI_Irecv(data, count, MPI_BYTE, peer, 0, native_, &requests.emplace_back());
    });
    in_pieces(outgoing[peer], max_message_bytes_, [&](const std::byte* data, int count) {
      MPI_Isend(data, count, MPI_BYTE, peer, 0, native_, &requests.emplace_back());
    });
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

template <typename T>
void Communicator::reduce(std::span<T> values, MPI_Datatype type, MPI_Op operation) const {
  in_pieces(values, max_message_bytes_,
            [&](T* data, int count) { MPI_Allreduce(MPI_IN_PLACE, data, count, type, operation, native_); });
}

Index Communicator::sum(Index value) const {
  sum_in_place(std::span(&value, 1));
  return value;
}

Index Communicator::max(Index value) const {
  reduce(std::span(&value, 1), MPI_INT64_T, MPI_MAX);
  return value;
}

void Communicator::sum_in_place(std::span<std::int32_t> values) const {
  reduce(values, MPI_INT32_T, MPI_SUM);
}

void Communicator::sum_in_place(std::span<Index> values) const {
  reduce(values, MPI_INT64_T, MPI_SUM);
}

void Communicator::sum_in_place(std::span<std::uint64_t> values) const {
  reduce(values, MPI_UINT64_T, MPI_SUM);
}

void Communicator::sum_in_place(std::span<float> values) const {
  reduce(values, MPI_FLOAT, MPI_SUM);
}

void Communicator::sum_in_place(std::span<double> values) const {
  reduce(values, MPI_DOUBLE, MPI_SUM);
}

}  // namespace mechgraph
