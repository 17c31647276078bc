#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/writing.hpp"
#include "job/ranks/communicator.hpp"
#include "job/storage/hdf5_reader.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
namespace HighFive {
class DataSet;
}

namespace mechgraph {

/// One file that all ranks write together. Every call but `set_attribute` is collective. The file appears under its
/// name only at `commit`.
class Hdf5Writer {
 public:
  /// Only the root's `target` is used.
  Hdf5Writer(const Communicator& comm, const Target& target, const std::string& format);
  ~Hdf5Writer();
  Hdf5Writer(const Hdf5Writer&) = delete;
  Hdf5Writer& operator=(const Hdf5Writer&) = delete;

  /// Only the root's value is written.
  void set_attribute(const std::string& name, std::variant<Index, std::string> value);

  /// A dataset that is still being filled. It must be gone before `commit`.
  template <typename T>
  struct Unfinished {
    std::shared_ptr<HighFive::DataSet> dataset;
    std::optional<Index> columns;
    /// This rank's next row.
    Index next;
  };
  /// The dataset will be the ranks' rows, joined in rank order, and this rank has `rows` of them. With `columns` it is
  /// a matrix, else a vector. T is char, int32_t, int64_t, float or double.
  template <typename T>
  Unfinished<T> start(const std::string& dataset, Index rows, std::optional<Index> columns = {});
  /// Writes this rank's next rows. A rank that has none left passes an empty span.
  template <typename T>
  void append(Unfinished<T>& target, std::span<const std::type_identity_t<T>> rows);

  /// Writes a whole dataset: `start` and `append` in one call.
  template <typename T>
  void write(const std::string& dataset, std::span<const T> rows, std::optional<Index> columns = {}) {
    Unfinished<T> target = start<T>(dataset, std::ssize(rows) / columns.value_or(1), columns);
    append(target, rows);
  }
  template <typename T>
  void write(const std::string& dataset, const std::vector<T>& rows, std::optional<Index> columns = {}) {
    write(dataset, std::span(rows), columns);
  }

  /// Joins the offsets of the ranks' ragged arrays, each of which starts at 0.
  void write_offsets(const std::string& dataset, const std::vector<Index>& offsets);
  /// Writes the texts' bytes, and their offsets as DATASET_offsets, since parallel HDF5 cannot write strings of varying
  /// length.
  void write_texts(const std::string& dataset, const std::vector<std::string>& texts);

  void commit();

 private:
  /// Claims room on the disk, so that a full one is found here, and not within a collective write.
  void reserve(Index bytes);

  Communicator comm_;
  Path path_;
  Index reserved_ = 0;
  std::optional<AtomicFile> target_;  ///< on the root only
  std::unique_ptr<HighFive::File> file_;
  std::map<std::string, std::variant<Index, std::string>> attributes_;
};

}  // namespace mechgraph
