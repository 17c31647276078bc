#include "job/storage/hdf5_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "job/storage/hdf5_access.hpp"

namespace mechgraph {
namespace {

/// Turns HDF5's time stamps off, so that equal content gives equal bytes.
struct NoTimeStamps {
  static void apply(hid_t list) { H5Pset_obj_track_times(list, false); }
};

struct NoFillPass {
  static void apply(hid_t list) { H5Pset_fill_time(list, H5D_FILL_TIME_NEVER); }
};

HighFive::FileAccessProps access_for(const Communicator& comm) {
  HighFive::FileAccessProps access = unlocked_access();
  // HDF5 would hold small writes back until their dataset is closed, and does not survive a failure there.
  H5Pset_sieve_buf_size(access.getId(), 0);
  if (comm.size() > 1) {
    access.add(HighFive::MPIOFileAccess(comm.native(), MPI_INFO_NULL));
    access.add(HighFive::MPIOCollectiveMetadata());
  }
  return access;
}

bool is_out_of_room() {
  return errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
}

/// HDF5's account of a failed write is long, and names neither the file nor, at its start, the cause.
template <typename Work>
void naming_write_errors(const Path& path, const Work& work) {
  errno = 0;
  try {
    work();
  } catch (const HighFive::Exception& error) {
    if (is_out_of_room()) cannot_write(path, errno);
    fail("cannot write {}: {}", path.string(), error.what());
  }
}

/// The sum of `value` over the lower ranks, as the start of this rank's range, and the total.
std::pair<Index, Index> start_and_total(const Communicator& comm, Index value) {
  const std::vector<Index> all = comm.all_gather_value(value);
  return {std::accumulate(all.begin(), all.begin() + comm.rank(), Index{0}),
          std::accumulate(all.begin(), all.end(), Index{0})};
}

template <typename T>
using Stored = std::conditional_t<std::is_same_v<T, char>, std::uint8_t, T>;

std::vector<std::size_t> extent(Index rows, std::optional<Index> columns) {
  std::vector<std::size_t> sizes{static_cast<std::size_t>(rows)};
  if (columns) sizes.push_back(*columns);
  return sizes;
}

}  // namespace

Hdf5Writer::Hdf5Writer(const Communicator& comm, const Target& target, const std::string& format)
    : comm_(comm), path_(target.path), attributes_{{"format", format}, {"version", format_version}} {
  // HighFive puts HDF5's own account of an error into the exception.
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const std::string temporary = comm.from_root([&] { return target_.emplace(target).temporary().string(); });
  HighFive::FileCreateProps creation;
  creation.add(NoTimeStamps{});
  naming_write_errors(path_, [&] {
    file_ = std::make_unique<HighFive::File>(temporary, HighFive::File::Truncate, creation, access_for(comm));
  });
}

Hdf5Writer::~Hdf5Writer() {
  // Closing is collective. A rank that gets here by an exception would wait for the others for ever, so it leaves
  // the file open: the job is about to be aborted.
  if (comm_.size() > 1) std::ignore = file_.release();
}

void Hdf5Writer::reserve(Index bytes) {
  constexpr Index room_for_metadata = 16'384;
  const Index first = std::exchange(reserved_, reserved_ + bytes + room_for_metadata);
  comm_.on_root([&] {
    const int descriptor = ::open(target_.value().temporary().c_str(), O_WRONLY | O_CLOEXEC);
    // Not every file system can reserve.
    const bool no_room =
        ::fallocate(descriptor, FALLOC_FL_KEEP_SIZE, first, reserved_ - first) != 0 && is_out_of_room();
    const int cause = errno;
    ::close(descriptor);
    if (no_room) cannot_write(path_, cause);
  });
}

void Hdf5Writer::set_attribute(const std::string& name, std::variant<Index, std::string> value) {
  attributes_[name] = std::move(value);
}

template <typename T>
Hdf5Writer::Unfinished<T> Hdf5Writer::start(const std::string& dataset, Index rows, std::optional<Index> columns) {
  const auto [first, total] = start_and_total(comm_, rows);
  reserve(total * columns.value_or(1) * Index{sizeof(T)});
  HighFive::DataSetCreateProps creation;
  creation.add(NoTimeStamps{});
  creation.add(NoFillPass{});
  // Allocate early, as HDF5 does on several ranks, so that the file has the same bytes on one.
  creation.add(HighFive::AllocationTime(H5D_ALLOC_TIME_EARLY));
  const HighFive::DataSpace space(extent(total, columns));
  return {std::make_shared<HighFive::DataSet>(file_->createDataSet<Stored<T>>(dataset, space, creation)), columns,
          first};
}

template <typename T>
void Hdf5Writer::append(Unfinished<T>& target, std::span<const std::type_identity_t<T>> rows) {
  const Index width = target.columns.value_or(1);
  const Index count = std::ssize(rows) / width;
  const Index first = std::exchange(target.next, target.next + count);
  HighFive::DataTransferProps transfer;
  if (comm_.size() > 1) transfer.add(HighFive::UseCollectiveIO());

  // Every rank makes the same number of calls, selecting nothing when it has nothing left.
  const Index step = std::max<Index>(comm_.max_message_bytes() / (width * Index{sizeof(T)}), 1);
  const Index longest = comm_.max(count);
  const std::optional<Index> first_column = target.columns ? std::optional<Index>(0) : std::nullopt;
  for (Index done = 0; done < longest; done += step) {
    const Index from = std::min(done, count);
    HighFive::Selection place = target.dataset->select(extent(first + from, first_column),
                                                       extent(std::min(step, count - from), target.columns));
    naming_write_errors(
        path_, [&] { place.write_raw(rows.data() + from * width, HighFive::create_datatype<Stored<T>>(), transfer); });
  }
}

template Hdf5Writer::Unfinished<char> Hdf5Writer::start(const std::string&, Index, std::optional<Index>);
template void Hdf5Writer::append(Unfinished<char>&, std::span<const char>);
template Hdf5Writer::Unfinished<std::int32_t> Hdf5Writer::start(const std::string&, Index, std::optional<Index>);
template void Hdf5Writer::append(Unfinished<std::int32_t>&, std::span<const std::int32_t>);
template Hdf5Writer::Unfinished<Index> Hdf5Writer::start(const std::string&, Index, std::optional<Index>);
template void Hdf5Writer::append(Unfinished<Index>&, std::span<const Index>);
template Hdf5Writer::Unfinished<float> Hdf5Writer::start(const std::string&, Index, std::optional<Index>);
template void Hdf5Writer::append(Unfinished<float>&, std::span<const float>);
template Hdf5Writer::Unfinished<double> Hdf5Writer::start(const std::string&, Index, std::optional<Index>);
template void Hdf5Writer::append(Unfinished<double>&, std::span<const double>);

void Hdf5Writer::write_offsets(const std::string& dataset, const std::vector<Index>& offsets) {
  const Index start = start_and_total(comm_, offsets.back()).first;
  std::vector<Index> shifted(offsets.begin() + (comm_.is_root() ? 0 : 1), offsets.end());
  for (Index& offset : shifted) offset += start;
  write(dataset, shifted);
}

void Hdf5Writer::write_texts(const std::string& dataset, const std::vector<std::string>& texts) {
  Ragged<char> joined;
  for (const std::string& text : texts) joined.push_back(text);
  write_offsets(dataset + "_offsets", joined.offsets);
  write(dataset, joined.values);
}

void Hdf5Writer::commit() {
  naming_write_errors(path_, [&] { file_->flush(); });  // unlike closing, this reports a full disk
  file_.reset();
  comm_.barrier();
  comm_.on_root([&] {
    // A job that has taken over the lock has removed the temporary file. Committing then says so.
    if (const Path& temporary = target_.value().temporary(); std::filesystem::exists(temporary)) {
      // Parallel HDF5 does not support variable-length strings, and those are the ones that h5py reads as str.
      HighFive::File file(temporary.string(), HighFive::File::ReadWrite, unlocked_access());
      for (const auto& attribute : attributes_) {
        std::visit([&](const auto& value) { file.createAttribute(attribute.first, value); }, attribute.second);
      }
      naming_write_errors(path_, [&] { file.flush(); });
    }
    target_.value().commit();
  });
}

}  // namespace mechgraph
